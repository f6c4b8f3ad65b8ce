#include "output_file.hpp"

#include <stdexcept>

#include "trefoil/core/context.hpp"
#include "trefoil/field/field_access.hpp"
#include "trefoil/file/chain_files.hpp"

namespace trefoil::io {

OutputFile::OutputFile(const std::string& path, Communicator& communicator) : communicator_(communicator) {
  fail_together(communicator_, [&] {
    const auto create = [&](const std::string& temporary) { return communicator_.create_striped(temporary); };
    if (communicator_.rank() == 0) temporary_path_ = file_.emplace(path, create).temporary_path();
  });
  temporary_path_ = communicator_.gather(temporary_path_).front();
}

void OutputFile::append(std::string_view bytes) {
  overwrite(size_, bytes);
  size_ += bytes.size();
}

Checksum OutputFile::append(const Field& field, Encoding encoding, Checksum::Kind kind, const VisitSites& amend) {
  const auto fill = [&](std::span<Complex> values, std::int64_t first_site) {
    download(field, values, first_site);
    if (amend) amend(values, first_site);
  };
  return append(field.lattice(), field.space().components, encoding, kind, fill);
}

Checksum OutputFile::append(const Lattice& lattice, int components, Encoding encoding, Checksum::Kind kind,
                            const VisitSites& fill) {
  return write_sites(append_array(lattice, components, encoding), lattice, kind, fill);
}

SiteArray OutputFile::append_array(const Lattice& lattice, int components, Encoding encoding) {
  SiteArray array{temporary_path_, size_, lattice.global(), components, encoding};
  size_ = array.end();
  return array;
}

void OutputFile::overwrite(std::uint64_t offset, std::string_view bytes) {
  fail_together(communicator_, [&] {
    if (file_) file_->write_at(offset, bytes);
  });
}

void OutputFile::commit() {
  fail_together(communicator_, [&] {
    if (file_) file_->commit();
  });
}

WritingTask::WritingTask(const Config& config) : path_(config.output_file("path")), task_(config), stated_path_(path_) {
  try {
    const OutputFile probe(path_, config.context().communicator());
  } catch (const std::runtime_error& error) {
    config.fail("path", std::string(error.what()) + "; name a file in a folder that you may write to");
  }
}

void WritingTask::set_trajectory(int number) { path_ = numbered_name(stated_path_, number); }

std::string WritingTask::join_chain() {
  in_chain_ = true;
  return stated_path_;
}

std::shared_ptr<const void> WritingTask::reserve() {
  if (auto held = reservation_.lock()) return held;
  auto lock = std::make_shared<std::optional<FileLock>>();
  Communicator& communicator = task_.context().communicator();
  fail_together(communicator, [&] {
    if (communicator.rank() == 0) lock->emplace(path_);
  });
  reservation_ = lock;
  return lock;
}

void WritingTask::check_inputs() {
  if (in_chain_) return;
  reserve();
  Communicator& communicator = task_.context().communicator();
  try {
    fail_together(communicator, [&] {
      if (communicator.rank() == 0) require_replaceable(path_);
    });
  } catch (const InputError& error) {
    task_.fail("path", error.what());
  }
}

Encoding output_encoding(const Config& config) {
  return {config.get<Precision>("precision") == Precision::double_ ? 64 : 32, std::endian::big};
}

}  // namespace trefoil::io
