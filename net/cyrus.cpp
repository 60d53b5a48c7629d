#include "net/cyrus.h"

#include <dlfcn.h>
#include <sasl/sasl.h>

#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <string>

namespace antipode::net {

void locate_cyrus_plugins() {
  static std::once_flag once;
  std::call_once(once, [] {
    Dl_info library{};
    // The version's text lies within the library, whereas a function's address may be a stub of ours.
    const char* within_library = nullptr;
    sasl_version(&within_library, nullptr);
    if (std::getenv("SASL_PATH") != nullptr || ::dladdr(within_library, &library) == 0) return;
    std::string folder = std::filesystem::path(library.dli_fname).replace_filename("sasl2");
    sasl_set_path(SASL_PATH_TYPE_PLUGIN, folder.data());
  });
}

}  // namespace antipode::net
