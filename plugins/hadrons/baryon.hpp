// A baryon's two-point function, as a polynomial in the colour matrices of its three propagators:
//
//   C(x) = sum over terms of weight eps_abc eps_a'b'c' S1^{aa'} S2^{bb'} S3^{cc'},   each S for one pair of spins.
//
// It is symmetric in the three, and so every Wick contraction has the same sign. Without one of them, the rest is a
// diquark, which serves the two-point function and the sequential source alike.
#pragma once

#include "quarks.hpp"
#include "trefoil/service/contractions.hpp"

namespace trefoil::hadrons {

/// The keys of the three quarks in eps_abc (q1^a G q2^b) q3^c, for "proton", "neutron", "delta" or "omega".
std::array<std::string, 3> flavours_of(const std::string& baryon);

/// The quarks of all those baryons, with the task's `sink_smearing`. Throws an InputError if a key is missing, or if
/// their source is noise.
Quarks baryon_quarks(const Config& config, const std::vector<std::string>& baryons);

class Baryon {
 public:
  /// With a direction k, the projector (1 + gamma_t) / 2 is followed by i gamma_5 gamma_k.
  Baryon(const Quarks& quarks, const std::string& name, std::optional<int> polarisation = std::nullopt);

  /// The sum of its quarks'.
  const Theta& theta() const { return theta_; }

  /// Sets the F with C(x) = sum_k F_k^dagger S_k, for the propagator S of `last_flavour`.
  const std::string& last_flavour() const { return flavours_.back(); }
  void open_last_line(Fields f, const ContractionKernels& kernels) const;

  /// Sets the F with which a change of one flavour's propagator changes C(x) by sum_k F_k^dagger dS_k.
  void derivative(Fields f, const std::string& flavour, const ContractionKernels& kernels) const;

  /// The temporary memory of either.
  std::size_t workspace() const { return 3 * terms_.size() * sizeof(DiquarkTerm); }

 private:
  struct Interpolators;

  void add_contractions(const Interpolators& pair);
  void open(Fields f, const std::vector<int>& places, const ContractionKernels& kernels) const;

  const Quarks& quarks_;
  std::array<std::string, 3> flavours_;  ///< Sorted; the spins of a term are in this order.
  Theta theta_{};
  std::map<std::array<SpinPair, 3>, Complex> terms_;
};

}  // namespace trefoil::hadrons
