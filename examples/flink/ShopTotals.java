import java.nio.file.Path;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.kafka.clients.consumer.OffsetResetStrategy;

/** Reads "shop,cents" from the topic sales, and prints each shop's running count and sum. */
public class ShopTotals {
  public static void main(String[] args) throws Exception {
    if (args.length != 3 && args.length != 4) {
      System.err.println("usage: ShopTotals CLUSTER_NAME BOOTSTRAP SAVEPOINTS_FOLDER [SAVEPOINT_TO_RESUME]");
      System.exit(2);
    }
    Configuration settings = onLoopback();
    if (args.length == 4) {
      settings.set(StateRecoveryOptions.SAVEPOINT_PATH, Path.of(args[3]).toUri().toString());
      // This drops the state of the old source, and with it the old cluster's offsets.
      settings.set(StateRecoveryOptions.SAVEPOINT_IGNORE_UNCLAIMED_STATE, true);
    }
    StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment(settings);
    flink.setParallelism(1);
    flink.enableCheckpointing(1000); // The source commits to its group after each checkpoint.

    // The uid names the cluster, so that a savepoint's offsets are only ever used where they came from.
    flink.fromSource(sales(args[1]), WatermarkStrategy.noWatermarks(), "sales").uid("sales-on-" + args[0])
        .map(ShopTotals::parse).returns(Types.TUPLE(Types.STRING, Types.LONG, Types.LONG)).uid("parse")
        .keyBy(sale -> sale.f0)
        .reduce((total, sale) -> Tuple3.of(total.f0, total.f1 + sale.f1, total.f2 + sale.f2)).uid("totals")
        .print().uid("print");

    JobClient job = flink.executeAsync("shop-totals");
    System.err.println("Press Enter to stop with a savepoint.");
    System.in.read();
    String savepoints = Path.of(args[2]).toUri().toString();
    System.err.println("Saved to " + job.stopWithSavepoint(false, savepoints, SavepointFormatType.CANONICAL).get());
  }

  private static KafkaSource<String> sales(String bootstrap) {
    return KafkaSource.<String>builder()
        .setBootstrapServers(bootstrap)
        .setTopics("sales")
        .setGroupId("shop-totals")
        .setStartingOffsets(OffsetsInitializer.committedOffsets(OffsetResetStrategy.EARLIEST))
        .setValueOnlyDeserializer(new SimpleStringSchema())
        .build();
  }

  private static Tuple3<String, Long, Long> parse(String sale) {
    String[] fields = sale.split(",");
    return Tuple3.of(fields[0], 1L, Long.parseLong(fields[1]));
  }

  private static Configuration onLoopback() {
    Configuration settings = new Configuration();
    for (String key : new String[] {"rest.address", "rest.bind-address", "jobmanager.rpc.address",
        "jobmanager.bind-host", "taskmanager.host", "taskmanager.bind-host"}) {
      settings.setString(key, "127.0.0.1");
    }
    return settings;
  }
}
