#include "integration-tests/harness/certificates.h"

#include <fmt/format.h>

namespace antipode::harness {
namespace {

Path new_file_beside(const Path& other, std::string_view extension) {
  static int count = 0;
  return other.parent_path() / fmt::format("{}.{}", ++count, extension);
}

void make_certificate(const Path& cert, const Path& key, const std::string& subject, const Arguments& more) {
  Arguments command{
      "openssl", "req",   "-config", "/dev/null", "-x509", "-newkey", "ec",      "-pkeyopt", "ec_paramgen_curve:P-256",
      "-noenc",  "-utf8", "-subj",   subject,     "-out",  cert,      "-keyout", key};
  command.append_range(more);
  output_of(command);
}

}  // namespace

Path Identity::pkcs12(const std::string& password, const Arguments& flags) const {
  Path store = new_file_beside(cert, "p12");
  Arguments command{"openssl", "pkcs12",   "-export",         "-in", cert, "-inkey", key, "-out",
                    store,     "-passout", "pass:" + password};
  command.append_range(flags);
  output_of(command);
  return store;
}

Path Identity::encrypted_key(const std::string& password) const {
  Path locked = new_file_beside(key, "key");
  output_of({"openssl", "pkey", "-in", key, "-aes256", "-out", locked, "-passout", "pass:" + password});
  return locked;
}

Authority::Authority() {
  make_certificate(cert(), scratch_.path() / "ca.key", "/CN=" + scratch_.path().filename().string(),
                   {"-addext", "basicConstraints=critical,CA:TRUE"});
}

Identity Authority::issue(const CertificateSpec& spec) const {
  Identity made{.cert = new_file_beside(cert(), "pem"),
                .key = new_file_beside(cert(), "key"),
                .both = new_file_beside(cert(), "pem")};
  Arguments more{"-CA", cert(), "-CAkey", scratch_.path() / "ca.key", "-addext", "subjectAltName=" + spec.names};
  if (spec.expired) more.append_range(Arguments{"-not_before", "20200101000000Z", "-not_after", "20200102000000Z"});
  make_certificate(made.cert, made.key, spec.subject, more);
  write_file(made.both, read_file(made.key) + read_file(made.cert));
  return made;
}

}  // namespace antipode::harness
