#include "integration-tests/harness/kdc.h"

#include <fmt/format.h>

#include <cstdlib>

namespace antipode::harness {
namespace {

// Kerberos keeps its server programs in the sbin beside the folder of its client ones.
Path server_program(const std::string& name) {
  const std::string printed = output_of({"krb5-config", "--exec-prefix"});
  return Path(printed.substr(0, printed.find('\n'))) / "sbin" / name;
}

constexpr auto settings = R"([libdefaults]
default_realm = {realm}
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
qualify_shortname = ""
rdns = false
udp_preference_limit = 1
default_ccache_name = FILE:{folder}/no-cache
[kdcdefaults]
kdc_listen = ""
kdc_tcp_listen = {address}
[realms]
{realm} = {{
  kdc = {address}
  database_name = {folder}/principals
  key_stash_file = {folder}/stash
}}
[logging]
default = FILE:{folder}/log
)";

}  // namespace

const Kdc& Kdc::shared() {
  static const Kdc kdc;
  return kdc;
}

Kdc::Kdc() {
  write_file(client_config(), fmt::format(settings, fmt::arg("realm", realm), fmt::arg("address", port_.address()),
                                          fmt::arg("folder", scratch_.path().string())));
  ::setenv("KRB5_CONFIG", client_config().c_str(), 1);
  ::setenv("KRB5_KDC_PROFILE", client_config().c_str(), 1);
  ::setenv("KRB5RCACHEDIR", scratch_.path().c_str(), 1);
  output_of({server_program("kdb5_util"), "create", "-s", "-P", scratch_.path()});
  broker_keytab_ = new_keytab("kafka/localhost");
  const Path log = scratch_.path() / "log";
  process_.emplace(Arguments{server_program("krb5kdc"), "-n"}, log, log);
  wait_until("the KDC serves", [&] { return !process_->running() || port_.accepts_connections(); });
  if (!process_->running()) throw Failure("the KDC has ended:\n" + read_file(log));
}

Path Kdc::new_keytab(const std::string& principal) const {
  static int count = 0;
  Path keytab = scratch_.path() / fmt::format("{}.keytab", ++count);
  const Arguments admin{server_program("kadmin.local"), "-p", "admin"};
  const auto with = [&](const Arguments& words) {
    Arguments command = admin;
    command.append_range(words);
    return command;
  };
  run_to_end(with({"add_principal", "-randkey", "+requires_preauth", principal}));  // It may exist already.
  output_of(with({"ktadd", "-k", keytab, principal}));
  return keytab;
}

}  // namespace antipode::harness
