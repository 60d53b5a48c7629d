#include "net/kerberos.h"

#include <fmt/format.h>
#include <gssapi/gssapi_krb5.h>
#include <krb5.h>
#include <sasl/sasl.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/printable.h"
#include "net/cyrus.h"
#include "net/digest.h"
#include "net/refusal.h"
#include "net/tls_files.h"

namespace antipode::net {
namespace {

using namespace std::chrono_literals;

// What one call on libkrb5 holds.
struct Library {
  Library() = default;
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library() {
    if (context == nullptr) return;
    krb5_free_cred_contents(context, &ticket);
    krb5_get_init_creds_opt_free(context, options);
    krb5_free_principal(context, principal);
    if (cache != nullptr) krb5_cc_close(context, cache);
    if (keytab != nullptr) krb5_kt_close(context, keytab);
    krb5_free_context(context);
  }

  [[nodiscard]] std::string message(krb5_error_code code) const {
    const char* held = krb5_get_error_message(context, code);
    const std::string text = held;
    krb5_free_error_message(context, held);
    return printable(text);
  }

  krb5_error_code take_first_principal() {
    krb5_kt_cursor cursor = nullptr;
    krb5_keytab_entry entry{};
    if (const krb5_error_code code = krb5_kt_start_seq_get(context, keytab, &cursor)) return code;
    const krb5_error_code code = krb5_kt_next_entry(context, keytab, &entry, &cursor);
    krb5_kt_end_seq_get(context, keytab, &cursor);
    principal = std::exchange(entry.principal, nullptr);
    krb5_free_keytab_entry_contents(context, &entry);
    return code;
  }

  krb5_context context = nullptr;
  krb5_keytab keytab = nullptr;
  krb5_principal principal = nullptr;
  krb5_ccache cache = nullptr;
  krb5_get_init_creds_opt* options = nullptr;
  krb5_creds ticket{};
};

// Asks for no identity but the ticket's own.
int no_other_identity(void* /*context*/, int /*id*/, const char** result, unsigned* size) {
  *result = "";
  if (size != nullptr) *size = 0;
  return SASL_OK;
}

int log_nothing(void* /*context*/, int /*level*/, const char* /*message*/) { return SASL_OK; }

template <class Function>
sasl_callback_t callback(unsigned long id, Function* function) {
  using Stored = decltype(sasl_callback_t::proc);
  return {.id = id, .proc = reinterpret_cast<Stored>(reinterpret_cast<void (*)()>(function))};
}

class GssapiClient final : public SaslClient {
 public:
  GssapiClient(Tickets& tickets, sasl_conn_t* connection, std::string broker)
      : tickets_(tickets), connection_(connection), broker_(std::move(broker)) {}
  GssapiClient(const GssapiClient&) = delete;
  GssapiClient& operator=(const GssapiClient&) = delete;
  ~GssapiClient() override { sasl_dispose(&connection_); }

  Result<std::optional<std::string>> respond(std::string_view challenge) override {
    if (state_ == SASL_OK) return std::nullopt;
    if (const auto chosen = tickets_.use_on_this_thread(); !chosen) return fail(chosen.error());
    const char* response = nullptr;
    unsigned size = 0;
    state_ = state_ ? sasl_client_step(connection_, std::to_address(challenge.begin()),
                                       static_cast<unsigned>(challenge.size()), nullptr, &response, &size)
                    : sasl_client_start(connection_, "GSSAPI", nullptr, &response, &size, nullptr);
    if (state_ == SASL_OK || state_ == SASL_CONTINUE) return size == 0 ? std::string{} : std::string(response, size);
    const std::string detail = printable(sasl_errdetail(connection_));
    if (state_ == SASL_NOMECH)
      return fail("Cyrus SASL has no GSSAPI plugin", "install it, or set SASL_PATH to its folder");
    return fail(refusal(fmt::format("Kerberos failed for the broker's principal {}: {}", broker_, detail),
                        "check sasl.service, and that brokers are addressed by the host names in their principals"));
  }

  [[nodiscard]] Error refused(std::string_view reason) const override {
    return refusal(fmt::format("the broker refused our Kerberos ticket: {}", reason),
                   "check sasl.service, the clocks, and the broker's sasl.kerberos.principal.to.local.rules");
  }

 private:
  Tickets& tickets_;
  sasl_conn_t* connection_;
  std::string broker_;
  std::optional<int> state_;
};

}  // namespace

Tickets::Tickets(config::Kerberos kerberos) : kerberos_(std::move(kerberos)) {
  if (!kerberos_.keytab.empty()) cache_ = "MEMORY:" + to_base64(random_bytes(12));
}

Tickets::~Tickets() {
  if (kerberos_.keytab.empty()) return;
  Library krb5;
  if (krb5_init_context(&krb5.context) == 0 && krb5_cc_resolve(krb5.context, cache_.c_str(), &krb5.cache) == 0) {
    krb5_cc_destroy(krb5.context, std::exchange(krb5.cache, nullptr));
  }
}

Result<> Tickets::use_on_this_thread() {
  const std::scoped_lock lock(mutex_);
  const auto now = Clock::now();
  if (std::string stamp = file_stamp(kerberos_.keytab); std::exchange(keytab_stamp_, stamp) != stamp) renew_at_ = {};
  if (now < attempted_at_ || now >= std::max(renew_at_, attempted_at_ + 1s)) {
    last_attempt_ = kerberos_.keytab.empty() ? find_users_cache() : log_in_with_keytab();
    attempted_at_ = Clock::now();
  }
  OM_uint32 minor = 0;
  gss_krb5_ccache_name(&minor, cache_.empty() ? nullptr : cache_.c_str(), nullptr);
  return now < expires_ ? Result<>{} : last_attempt_;
}

void Tickets::distrust() {
  const std::scoped_lock lock(mutex_);
  renew_at_ = {};
}

Result<> Tickets::log_in_with_keytab() {
  Library krb5;
  krb5_error_code code = krb5_init_context(&krb5.context);
  if (code == 0) code = krb5_kt_resolve(krb5.context, ("FILE:" + kerberos_.keytab.string()).c_str(), &krb5.keytab);
  if (code == 0) {
    code = kerberos_.principal.empty() ? krb5.take_first_principal()
                                       : krb5_parse_name(krb5.context, kerberos_.principal.c_str(), &krb5.principal);
  }
  if (code == 0) code = krb5_cc_resolve(krb5.context, cache_.c_str(), &krb5.cache);
  if (code == 0) code = krb5_get_init_creds_opt_alloc(krb5.context, &krb5.options);
  if (code == 0) code = krb5_get_init_creds_opt_set_out_ccache(krb5.context, krb5.options, krb5.cache);
  if (code == 0) {
    code =
        krb5_get_init_creds_keytab(krb5.context, &krb5.ticket, krb5.principal, krb5.keytab, 0, nullptr, krb5.options);
  }
  if (code != 0) {
    const std::string what =
        fmt::format("cannot get a Kerberos ticket with {}: {}", kerberos_.keytab.string(), krb5.message(code));
    if (code == KRB5_KDC_UNREACH || code == KRB5_REALM_UNKNOWN) return fail(what, "check the KDC, and krb5.conf");
    return fail(refusal(what, "check sasl.principal, and that the keytab holds its present key"));
  }
  const auto now = Clock::now();
  expires_ = Clock::from_time_t(static_cast<std::uint32_t>(krb5.ticket.times.endtime));
  renew_at_ = now + (expires_ - now) / 2;
  return {};
}

Result<> Tickets::find_users_cache() {
  Library krb5;
  char* name = nullptr;
  krb5_error_code code = krb5_init_context(&krb5.context);
  if (code == 0 && kerberos_.principal.empty()) {
    code = krb5_cc_default(krb5.context, &krb5.cache);
    if (code == 0) code = krb5_cc_get_principal(krb5.context, krb5.cache, &krb5.principal);
  } else if (code == 0) {
    code = krb5_parse_name(krb5.context, kerberos_.principal.c_str(), &krb5.principal);
    if (code == 0) code = krb5_cc_cache_match(krb5.context, krb5.principal, &krb5.cache);
  }
  if (code == 0) code = krb5_cc_get_full_name(krb5.context, krb5.cache, &name);
  if (code != 0) {
    return fail(
        refusal(fmt::format("there is no Kerberos ticket: {}", krb5.message(code)), "set sasl.keytab, or run kinit"));
  }
  cache_ = name;
  krb5_free_string(krb5.context, name);
  return {};
}

Result<std::unique_ptr<SaslClient>> gssapi_client(Tickets& tickets, const std::string& service,
                                                  const std::string& host) {
  static const std::array callbacks{callback(SASL_CB_USER, &no_other_identity), callback(SASL_CB_LOG, &log_nothing),
                                    sasl_callback_t{.id = SASL_CB_LIST_END}};
  locate_cyrus_plugins();
  static const int started = sasl_client_init(nullptr);
  sasl_conn_t* connection = nullptr;
  const int made = started != SASL_OK ? started
                                      : sasl_client_new(service.c_str(), host.c_str(), nullptr, nullptr,
                                                        callbacks.data(), 0, &connection);
  if (made != SASL_OK) return fail(fmt::format("cannot start Cyrus SASL: {}", sasl_errstring(made, nullptr, nullptr)));
  const sasl_security_properties_t no_layer{};  // Kafka wraps nothing after logging in.
  sasl_setprop(connection, SASL_SEC_PROPS, &no_layer);
  return std::make_unique<GssapiClient>(tickets, connection, fmt::format("{}/{}", service, printable(host)));
}

}  // namespace antipode::net
