import java.net.InetSocketAddress;
import java.util.List;
import org.apache.storm.Config;
import org.apache.storm.LocalCluster;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.kafka.spout.FirstPollOffsetStrategy;
import org.apache.storm.kafka.spout.KafkaSpout;
import org.apache.storm.kafka.spout.KafkaSpoutConfig;
import org.apache.storm.shade.org.apache.zookeeper.server.ServerCnxnFactory;
import org.apache.storm.shade.org.apache.zookeeper.server.ZooKeeperServer;
import org.apache.storm.testing.TmpPath;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.tuple.Tuple;

/** Prints each record of the topic sales. */
public class SalesLog {
  public static class Print extends BaseBasicBolt {
    @Override
    public void execute(Tuple sale, BasicOutputCollector collector) {
      System.out.println(sale.getStringByField("value"));
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {}
  }

  static StormTopology topology(String bootstrap) {
    KafkaSpoutConfig<String, String> sales = KafkaSpoutConfig.builder(bootstrap, "sales")
        .setProp("group.id", "sales-log")
        // With EARLIEST or LATEST, a topology that is submitted anew ignores the group's position.
        .setFirstPollOffsetStrategy(FirstPollOffsetStrategy.UNCOMMITTED_EARLIEST)
        // What was processed since the last commit is processed again after a failover. The default is 30 s.
        .setOffsetCommitPeriodMs(1000)
        .build();
    TopologyBuilder builder = new TopologyBuilder();
    builder.setSpout("sales", new KafkaSpout<>(sales));
    builder.setBolt("print", new Print()).shuffleGrouping("sales");
    return builder.createTopology();
  }

  public static void main(String[] args) throws Exception {
    if (args.length != 1) {
      System.err.println("usage: SalesLog BOOTSTRAP");
      System.exit(2);
    }
    // The ZooKeeper that LocalCluster would start listens on every interface.
    try (TmpPath folder = new TmpPath()) {
      ServerCnxnFactory zookeeper = ServerCnxnFactory.createFactory(new InetSocketAddress("127.0.0.1", 0), 100);
      zookeeper.startup(new ZooKeeperServer(folder.getFile(), folder.getFile(), 2000));
      try (LocalCluster storm = new LocalCluster.Builder()
          .withSupervisors(1)
          .withDaemonConf(Config.STORM_LOCAL_HOSTNAME, "127.0.0.1")
          .withDaemonConf(Config.STORM_ZOOKEEPER_SERVERS, List.of("127.0.0.1"))
          .withDaemonConf(Config.STORM_ZOOKEEPER_PORT, zookeeper.getLocalPort())
          .build()) {
        storm.submitTopology("sales-log", new Config(), topology(args[0]));
        System.err.println("Press Enter to stop.");
        System.in.read();
      } finally {
        zookeeper.shutdown();
      }
    }
    System.exit(0); // Storm leaves threads running.
  }
}
