#include "integration-tests/clients/served.h"

#include <algorithm>
#include <iostream>
#include <sstream>

namespace antipode::harness {
namespace {

Path with_env() { return locate("ANTIPODE_WITH_ENV", "tools/with-env"); }

}  // namespace

Values values_of(const Records& records) {
  Values values;
  for (const Record& record : records) values.push_back(record.value.value_or("(null)"));
  std::ranges::sort(values);
  return values;
}

Values sorted_lines(const std::string& text) {
  Values lines;
  std::istringstream in(text);
  for (std::string line; std::getline(in, line);) lines.push_back(line);
  std::ranges::sort(lines);
  return lines;
}

Path client_file(const Path& relative) {
  return with_env().parent_path().parent_path() / "integration-tests/clients" / relative;
}

Arguments with_environment(const Path& folder, const Arguments& command) {
  Arguments whole{with_env(), client_file(folder / "environment.yml")};
  whole.append_range(command);
  return whole;
}

Arguments go_program(const std::string& package) {
  const Arguments command{"go", "run", "-C", client_file("go"), "./" + package};
  return run_to_end({"go", "version"}).status == 0 ? command : with_environment("go", command);
}

void Served::TearDown() {
  EXPECT_TRUE(node.broker().running());
  EXPECT_EQ(node.broker().stop(), 0);
  if (HasFailure()) std::cerr << node.antipode().report();
}

void Served::create_with(const Records& records, const TopicSpec& spec) const {
  admin.create_topic(topic, spec);
  Producer(bootstrap).write(topic, records);
}

Values Served::committed_values(const std::string& name) const {
  return values_of(read_topic(bootstrap, name, Isolation::read_committed));
}

std::int64_t Served::position() const { return admin.committed(group, topic).value_or(Commit{.offset = -1}).offset; }

}  // namespace antipode::harness
