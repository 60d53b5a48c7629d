# promote, failover, reverse and drill, judged by the records and by what clients saw.
pkg_check_modules(RDKAFKA REQUIRED IMPORTED_TARGET rdkafka)

set(program lifecycle_test)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(lifecycle_test ${sources})
target_link_libraries(lifecycle_test PRIVATE antipode_scenario PkgConfig::RDKAFKA)
add_dependencies(lifecycle_test antipode)

antipode_suites(integration life-cycle "*/LifeCycle;Disaster;Topologies;ActiveActive")

foreach(layout KafkaToKafka KafkaToLocal LocalToKafka)
  set(suites Failover Promote Drill Reverse RoundTrips Reruns Consent)
  list(TRANSFORM suites PREPEND ${layout}/)
  antipode_suites(slow moves-${layout} "${suites}")
endforeach()
antipode_suites(slow moves "IntoKafka;IntoLocal;FromTheEdge;WayBack;LostTail;RebuiltSource;ActiveActiveOnKafka")
antipode_suites(slow moves-librdkafka
                "KafkaToKafka/LifeCycle;KafkaToKafka/Failover;KafkaToKafka/Promote;KafkaToKafka/Drill;KafkaToKafka/Reverse"
                ANTIPODE_TRANSPORT=librdkafka)
antipode_suites(slow disasters Disasters)
antipode_suites(slow large-failover LargeFailover)
