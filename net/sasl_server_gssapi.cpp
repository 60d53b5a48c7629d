#include "net/sasl_server_gssapi.h"

#include <fmt/format.h>
#include <gssapi/gssapi.h>
#include <gssapi/gssapi_ext.h>
#include <gssapi/gssapi_krb5.h>

namespace antipode::net {
namespace {

// Owns what a GSS-API call has made.
template <class T, auto release>
struct Held {
  Held() = default;
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;
  ~Held() {
    OM_uint32 ignored = 0;
    release(&ignored, &value);
  }
  T value{};
};

void release_context(OM_uint32* minor, gss_ctx_id_t* context) { gss_delete_sec_context(minor, context, nullptr); }

using Buffer = Held<gss_buffer_desc, gss_release_buffer>;
using Name = Held<gss_name_t, gss_release_name>;
using Keys = Held<gss_cred_id_t, gss_release_cred>;
using Context = Held<gss_ctx_id_t, release_context>;

std::string text_of(const Buffer& buffer) {
  return {static_cast<const char*>(buffer.value.value), buffer.value.length};
}
gss_buffer_desc view_of(std::string& bytes) { return {.length = bytes.size(), .value = bytes.data()}; }

std::string text_of(const Name& name) {
  OM_uint32 minor = 0;
  Buffer shown;
  gss_display_name(&minor, name.value, &shown.value, nullptr);
  return text_of(shown);
}

// Makes one call, which is given the place for its minor status. Gives the major one.
Result<OM_uint32> attempt(const auto& call) {
  OM_uint32 minor = 0;
  const OM_uint32 major = call(&minor);
  if (GSS_ERROR(major) == 0) return major;
  OM_uint32 ignored = 0;
  OM_uint32 more = 0;
  Buffer reason;
  gss_display_status(&ignored, minor != 0 ? minor : major, minor != 0 ? GSS_C_MECH_CODE : GSS_C_GSS_CODE, nullptr,
                     &more, &reason.value);
  return fail(fmt::format("Kerberos says {:?}", text_of(reason)));
}

Result<OM_uint32> load_keys(const std::filesystem::path& keytab, Keys& keys) {
  const std::string name = "FILE:" + keytab.string();
  gss_key_value_element_desc element{.key = "keytab", .value = name.c_str()};
  const gss_key_value_set_desc store{.count = 1, .elements = &element};
  return attempt([&](OM_uint32* minor) {
    return gss_acquire_cred_from(minor, nullptr, GSS_C_INDEFINITE, gss_mech_set_krb5, GSS_C_ACCEPT, &store, &keys.value,
                                 nullptr, nullptr);
  });
}

class Kerberos final : public SaslExchange {
 public:
  explicit Kerberos(std::filesystem::path keytab) : keytab_(std::move(keytab)) {}

  Result<Step> step(std::string_view token) override {
    if (!established_) return accept(std::string(token));
    return offered_ ? conclude(std::string(token)) : offer();
  }

 private:
  static constexpr char no_security_layer = 1;

  Result<Step> accept(std::string token) {
    Keys keys;
    Buffer reply;
    gss_buffer_desc input = view_of(token);
    const auto status = load_keys(keytab_, keys).and_then([&](OM_uint32 /*status*/) {
      return attempt([&](OM_uint32* minor) {
        return gss_accept_sec_context(minor, &context_.value, keys.value, &input, nullptr, nullptr, nullptr,
                                      &reply.value, nullptr, nullptr, nullptr);
      });
    });
    if (!status) return fail(status.error());
    established_ = *status == GSS_S_COMPLETE;
    if (established_ && reply.value.length == 0) return offer();
    return Step{.reply = text_of(reply)};
  }

  Result<Step> offer() {
    offered_ = true;
    std::string layers{no_security_layer, 0, 0, 0};
    gss_buffer_desc input = view_of(layers);
    Buffer wrapped;
    return attempt([&](OM_uint32* minor) {
             return gss_wrap(minor, context_.value, 0, GSS_C_QOP_DEFAULT, &input, nullptr, &wrapped.value);
           })
        .transform([&](OM_uint32 /*status*/) { return Step{.reply = text_of(wrapped)}; });
  }

  // The client may also name someone to act for. Like Kafka, we go by its ticket alone.
  Result<Step> conclude(std::string token) {
    gss_buffer_desc input = view_of(token);
    Buffer choice;
    Name client;
    Name service;
    OM_uint32 seconds = 0;
    const auto read = attempt([&](OM_uint32* minor) {
      const OM_uint32 major = gss_unwrap(minor, context_.value, &input, &choice.value, nullptr, nullptr);
      if (GSS_ERROR(major) != 0) return major;
      return gss_inquire_context(minor, context_.value, &client.value, &service.value, &seconds, nullptr, nullptr,
                                 nullptr, nullptr);
    });
    if (!read) return fail(read.error());
    if (!text_of(choice).starts_with(no_security_layer))
      return fail("the client wants Kerberos to protect its traffic");
    const std::string ours = text_of(service);
    return Step{.user = kerberos_user(text_of(client), ours.substr(ours.rfind('@') + 1)),
                .valid_for = std::chrono::seconds(seconds)};
  }

  std::filesystem::path keytab_;
  Context context_;
  bool established_ = false;
  bool offered_ = false;
};

}  // namespace

Result<> check_keytab(const std::filesystem::path& keytab) {
  Keys keys;
  const auto loaded = load_keys(keytab, keys);
  if (loaded) return {};
  return fail(fmt::format("cannot use the keytab {}: {}", keytab.string(), loaded.error().what),
              "set 'keytab' under [local] to a readable keytab of kafka/HOST");
}

std::unique_ptr<SaslExchange> accept_kerberos(std::filesystem::path keytab) {
  return std::make_unique<Kerberos>(std::move(keytab));
}

std::string kerberos_user(std::string_view principal, std::string_view own_realm) {
  // A backslash makes the next '/' or '@' part of a name.
  const bool ours = principal.ends_with(fmt::format("@{}", own_realm)) && !principal.contains('\\');
  return std::string(ours ? principal.substr(0, principal.find_first_of("/@")) : principal);
}

}  // namespace antipode::net
