import java.util.Map;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;

/** Writes "word=count" for every word, through a repartition topic and a changelog. Arguments: BOOTSTRAP STATE_DIR. */
public class CountWords {
  public static void main(String[] arguments) {
    var builder = new StreamsBuilder();
    builder.<String, String>stream("words")
        .groupBy((key, word) -> word)
        .count()
        .toStream()
        .mapValues((word, count) -> word + "=" + count)
        .to("counts");
    var settings = Map.of(
        "application.id", "count-words",
        "bootstrap.servers", arguments[0],
        "state.dir", arguments[1],
        "processing.guarantee", "exactly_once_v2",
        "default.key.serde", Serdes.StringSerde.class,
        "default.value.serde", Serdes.StringSerde.class,
        // Without a cache, every count is written.
        "statestore.cache.max.bytes", 0,
        "session.timeout.ms", 6000,
        "heartbeat.interval.ms", 500);
    new KafkaStreams(builder.build(), new StreamsConfig(settings)).start();
  }
}
