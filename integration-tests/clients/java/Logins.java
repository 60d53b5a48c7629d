import java.io.FileReader;
import java.nio.file.Path;
import java.time.Duration;
import java.util.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.*;

/**
 * Arguments: an address, a time in milliseconds, and files of client settings. With each file, writes to the topic "orders"
 * for that long and reads it back. Prints the file's name, and "ok" or the name of the error.
 */
public class Logins {
  public static void main(String[] arguments) throws Exception {
    for (String file : List.of(arguments).subList(2, arguments.length)) {
      var settings = new Properties();
      settings.load(new FileReader(file));
      settings.put("bootstrap.servers", arguments[0]);
      String outcome;
      try {
        outcome = roundTrip(settings, Long.parseLong(arguments[1]));
      } catch (Exception failure) {
        Throwable cause = failure;
        while (cause.getCause() != null) cause = cause.getCause();
        outcome = cause.getClass().getSimpleName();
      }
      System.out.println(Path.of(file).getFileName() + ": " + outcome);
    }
    System.exit(0);
  }

  static String roundTrip(Properties settings, long millis) throws Exception {
    String value = UUID.randomUUID().toString();
    long offset;
    try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
      var record = new ProducerRecord<String, String>("orders", 0, null, value);
      offset = producer.send(record).get().offset();
      for (long end = System.currentTimeMillis() + millis; System.currentTimeMillis() < end; Thread.sleep(50)) {
        producer.send(record).get();
      }
      boolean renewed = producer.metrics().entrySet().stream().anyMatch(metric ->
          metric.getKey().name().equals("successful-reauthentication-total") && (double) metric.getValue().metricValue() > 0);
      if (millis > 0) return renewed ? "renewed" : "never renewed";
    }
    try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
      var partition = new TopicPartition("orders", 0);
      consumer.assign(List.of(partition));
      consumer.seek(partition, offset);
      return consumer.poll(Duration.ofSeconds(30)).iterator().next().value().equals(value) ? "ok" : "another record";
    }
  }
}
