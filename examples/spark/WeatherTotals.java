import static org.apache.spark.sql.functions.count;
import static org.apache.spark.sql.functions.expr;
import static org.apache.spark.sql.functions.max;
import static org.apache.spark.sql.functions.min;
import static org.apache.spark.sql.functions.sum;

import org.apache.spark.api.java.function.VoidFunction2;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.Trigger;

/** Keeps each station's running totals, and writes those that change to the topic weather_totals and to Cassandra. */
public class WeatherTotals {
  public static void main(String[] args) throws Exception {
    if (args.length != 3) {
      System.err.println("usage: WeatherTotals BOOTSTRAP CHECKPOINT CASSANDRA_HOST:PORT");
      System.exit(2);
    }
    String bootstrap = args[0];
    try (SparkSession spark = SparkSession.builder().appName("weather-totals").getOrCreate();
        TotalsTable table = new TotalsTable(args[2])) {
      Dataset<Row> totals = spark.readStream()
          .format("kafka")
          .option("kafka.bootstrap.servers", bootstrap)
          .option("subscribe", "weather_readings")
          .option("startingOffsets", "earliest") // Only for a new checkpoint.
          .load()
          .select(expr("from_csv(string(value), 'station STRING, time TIMESTAMP, celsius DECIMAL(4, 1)')").as("row"))
          .select("row.*")
          .groupBy("station")
          .agg(count("celsius").as("readings"), sum("celsius").as("total"),
              min("celsius").as("lowest"), max("celsius").as("highest"));

      // Each write replaces a station's totals, so a batch that runs twice does no harm.
      VoidFunction2<Dataset<Row>, Long> write = (changed, batchId) -> {
        changed.persist();
        changed.selectExpr("station AS key", "concat_ws(',', readings, total, lowest, highest) AS value")
            .write()
            .format("kafka")
            .option("kafka.bootstrap.servers", bootstrap)
            .option("topic", "weather_totals")
            .save();
        changed.collectAsList().forEach(table::put);
        changed.unpersist();
      };

      totals.writeStream()
          .outputMode("update")
          .option("checkpointLocation", args[1])
          .trigger(Trigger.AvailableNow()) // Without this line, it runs until it is stopped.
          .foreachBatch(write)
          .start()
          .awaitTermination();
    }
  }
}
