#include "task_files.hpp"

#include <fstream>

#include "trefoil/core/format.hpp"
#include "trefoil/file/atomic_file.hpp"

namespace trefoil::cli {

TaskFiles::TaskFiles(const Expansion& expansion, const std::vector<std::string>& keys) {
  namespace fs = std::filesystem;
  for (const std::string& key : keys) {
    const Json::json_pointer pointer(key);
    if (!key.ends_with("/path") || pointer.parent_pointer().parent_pointer().to_string() != "/tasks") continue;
    if (!expansion.job.document.contains(pointer)) continue;
    const fs::path path = fs::path(expansion.job.folder) / expansion.job.document[pointer].get<std::string>();
    if (is_stream(path)) continue;
    const fs::path folder = fs::absolute(path).parent_path();
    files_.push_back({key, path, folder / text(".{}.unfinished", path.filename().string()),
                      fs::relative(fs::absolute(expansion.output), folder)});
  }
}

void TaskFiles::require_free() const {
  for (const File& file : files_) {
    std::string owner;
    std::getline(std::ifstream(file.mark), owner, '\0');
    std::error_code unreachable;
    if (owner == file.owner || !std::filesystem::exists(file.path, unreachable)) continue;
    throw InputError(file.key, text("{} exists, and a campaign replaces only what its own unfinished run has left; "
                                    "choose another name, or move that file away",
                                    file.path.string()));
  }
}

void TaskFiles::mark() const {
  for (const File& file : files_) write_file(file.mark, file.owner);
}

void TaskFiles::unmark() const {
  std::error_code harmless;
  for (const File& file : files_) std::filesystem::remove(file.mark, harmless);
}

}  // namespace trefoil::cli
