#pragma once

#include <optional>
#include <vector>

#include "trefoil/field/random.hpp"
#include "trefoil/gauge/gauge_field.hpp"

namespace trefoil {

class Config;

/// A node of kind "force_term": one term of an action. A failed solve throws NotConverged.
///
/// A force has the space of the links, and holds sum_a lambda_a dS/dw_a for U_d(x) -> exp(i w_a lambda_a) U_d(x), with
/// Gell-Mann's lambda_a.
class ForceTerm : public Node {
 public:
  /// Draws the term's auxiliary fields from their distribution, and returns the action. Later results do not depend
  /// on earlier solutions.
  virtual double refresh(const GaugeField& gauge, const RandomStream& /*stream*/) { return action(gauge); }

  virtual double action(const GaugeField& gauge) = 0;

  /// Adds `weight` times the term's force.
  virtual void add_force(const Field& force, const GaugeField& gauge, double weight) = 0;

  /// False for a term that enters only the Metropolis step.
  virtual bool has_force() const { return true; }

  /// Whether the term may be used on this field. A term that is built on one field, as through an operator, has
  /// to serve only that: a derived field is found this way, both for the force and for a checkpoint.
  virtual bool serves(const GaugeField& /*gauge*/) const { return true; }

  /// Throws an InputError if the term does not suit the boundaries of a field that it serves. By default, it suits only
  /// periodic ones.
  virtual void check_boundaries(const GaugeField& gauge) const;

  /// Throws an InputError, or warns, if the term lacks others that belong with it. `action` includes the term itself.
  virtual void check_among(const std::vector<const ForceTerm*>& /*action*/) const {}

  /// If the term holds only for a part of the spectrum: finds the spectrum's ends, adds them to `report`, and warns if
  /// they lie outside.
  virtual void check_spectrum(Json& /*report*/) {}

  /// The field that `refresh` draws. A caller may set its values instead.
  virtual std::optional<Field> pseudofermion() const { return std::nullopt; }

  /// Of all the term's solves so far.
  virtual std::int64_t iterations() const { return 0; }

  /// The most temporary memory of any call.
  virtual std::size_t workspace(const GaugeField& gauge) const = 0;
};

/// `gauge` if the term serves it, or else the field derived from `gauge` that it serves. Null if there is none.
const GaugeField* field_served(const ForceTerm& term, const GaugeField& gauge);

/// The term as a function of `gauge`: itself if it serves that, and otherwise a term that pulls its force back from the
/// derived field that it serves. Null if there is none. Throws an InputError if the force cannot be pulled back.
std::shared_ptr<ForceTerm> term_on(std::shared_ptr<ForceTerm> term, const GaugeField& gauge);

/// `term_on` for the term at a task's key. Throws an InputError where that is null.
std::shared_ptr<ForceTerm> force_term(const Config& config, std::string_view key, const GaugeField& gauge);

}  // namespace trefoil
