import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** Sends each row of a CSV, but for its heading, to the topic weather_readings. The first column is the key. */
public class SendReadings {
  public static void main(String[] args) throws Exception {
    if (args.length != 2) {
      System.err.println("usage: SendReadings BOOTSTRAP CSV");
      System.exit(2);
    }
    Map<String, Object> settings = Map.of("bootstrap.servers", args[0]);
    try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
        var lines = Files.lines(Path.of(args[1]))) {
      List<Future<?>> sent = new ArrayList<>();
      lines.skip(1).filter(row -> !row.isBlank()).forEach(row ->
          sent.add(producer.send(new ProducerRecord<>("weather_readings", row.split(",")[0], row))));
      for (Future<?> record : sent) {
        record.get(); // Throws unless the cluster has acknowledged it.
      }
    }
  }
}
