import com.datastax.oss.driver.api.core.CqlSession;
import com.datastax.oss.driver.api.core.cql.Row;

/** Prints what the Spark example has written to the Cassandra at an address. */
public class PrintTotals {
  public static void main(String[] args) {
    try (CqlSession session = TotalsTable.connect(args[0])) {
      for (Row row : session.execute("SELECT * FROM weather.totals")) {
        System.out.printf("%s,%s,%s,%s,%s%n", row.getObject("station"), row.getObject("readings"),
            row.getObject("total"), row.getObject("lowest"), row.getObject("highest"));
      }
    }
  }
}
