import com.datastax.oss.driver.api.core.CqlSession;
import com.datastax.oss.driver.api.core.config.DefaultDriverOption;
import com.datastax.oss.driver.api.core.config.DriverConfigLoader;
import com.datastax.oss.driver.api.core.cql.PreparedStatement;
import java.time.Duration;
import java.util.List;
import org.apache.spark.sql.Row;

/** The Cassandra table weather.totals, which is created if it is missing. */
class TotalsTable implements AutoCloseable {
  private final CqlSession session;
  private final PreparedStatement insert;

  TotalsTable(String address) {
    session = connect(address);
    session.execute("CREATE KEYSPACE IF NOT EXISTS weather"
        + " WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}");
    session.execute("CREATE TABLE IF NOT EXISTS weather.totals"
        + " (station text PRIMARY KEY, readings bigint, total decimal, lowest decimal, highest decimal)");
    insert = session.prepare("INSERT INTO weather.totals (station, readings, total, lowest, highest)"
        + " VALUES (?, ?, ?, ?, ?)");
  }

  static CqlSession connect(String address) {
    Duration patience = Duration.ofSeconds(60);
    DriverConfigLoader settings = DriverConfigLoader.programmaticBuilder()
        .withStringList(DefaultDriverOption.CONTACT_POINTS, List.of(address))
        .withString(DefaultDriverOption.LOAD_BALANCING_POLICY_CLASS, "DcInferringLoadBalancingPolicy")
        .withDuration(DefaultDriverOption.CONNECTION_INIT_QUERY_TIMEOUT, patience)
        .withDuration(DefaultDriverOption.REQUEST_TIMEOUT, patience)
        .build();
    return CqlSession.builder().withConfigLoader(settings).build();
  }

  void put(Row totals) {
    session.execute(insert.bind(totals.getAs("station"), totals.getAs("readings"), totals.getAs("total"),
        totals.getAs("lowest"), totals.getAs("highest")));
  }

  @Override
  public void close() {
    session.close();
  }
}
