#pragma once

#include <filesystem>

#include "net/runtime.h"

namespace antipode::app {

// Creates the folder if need be, and locks it until the process ends, however it ends. Unless a daemon answers there,
// it waits a while: the holder may be a command, or a daemon that is starting or stopping.
Task<Result<>> lock_data_dir(net::Runtime& runtime, std::filesystem::path data_dir);

}  // namespace antipode::app
