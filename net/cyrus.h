#pragma once

namespace antipode::net {

// Points Cyrus SASL at the plugins beside its library, since the path compiled into it is that of the machine it was
// built on. Call it before sasl_client_init, sasl_server_init and rd_kafka_new; any thread may, any number of times.
void locate_cyrus_plugins();

}  // namespace antipode::net
