#pragma once

namespace antipode::benchmarks {

// One copy of a backlog. All but the last two are taken between 40% and 95% of it.
struct Measurement {
  double cpu_seconds_per_gb = 0;
  double mb_per_second = 0;
  double window_seconds = 0;
  double mirror_cores = 0;
  double source_cores = 0;
  double target_cores = 0;
  double idle_percent = 0;
  double peak_resident_mb = 0;
  double first_record_seconds = 0;
};

}  // namespace antipode::benchmarks
