import java.io.FileReader;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.Callable;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.*;
import org.apache.kafka.common.acl.*;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.resource.*;
import org.apache.kafka.common.serialization.*;

/**
 * Arguments: an empty broker's address, a super user's settings and alice's. Gives alice one right after another, and
 * after each prints what she gets for the same requests.
 */
public class Rights {
  static final TopicPartition ORDERS = new TopicPartition("orders", 0);
  static final ConfigResource SETTINGS = new ConfigResource(ConfigResource.Type.TOPIC, "orders");
  static final Map<TopicPartition, OffsetAndMetadata> START = Map.of(ORDERS, new OffsetAndMetadata(0));
  static Properties asAlice;
  static Admin root;
  static Admin alice;

  public static void main(String[] arguments) throws Exception {
    root = Admin.create(load(arguments[0], arguments[1]));
    asAlice = load(arguments[0], arguments[2]);
    alice = Admin.create(asAlice);
    root.createTopics(List.of(new NewTopic("orders", 1, (short) 1))).all().get();
    while (!attempt(() -> root.alterConsumerGroupOffsets("billing", START).all().get()).equals("null")) Thread.sleep(100);
    tryEverything("nothing");
    for (String acl : List.of("ALLOW DESCRIBE GROUP bill", "ALLOW WRITE TOPIC ord", "ALLOW READ GROUP bill",
        "ALLOW ALTER_CONFIGS TOPIC o", "ALLOW WRITE TRANSACTIONAL_ID t", "ALLOW ALL TOPIC orde",
        "DENY DESCRIBE GROUP b", "DENY WRITE TOPIC or")) {
      grant(acl.split(" "));
      tryEverything(acl);
    }
    System.out.println("done");
    System.exit(0);
  }

  static void tryEverything(String stage) {
    Map<String, Callable<Object>> calls = new LinkedHashMap<>();
    calls.put("list topics", () -> alice.listTopics().names().get());
    calls.put("topic rights", () -> new TreeSet<>(alice.describeTopics(List.of("orders"),
        new DescribeTopicsOptions().includeAuthorizedOperations(true)).allTopicNames().get().get("orders").authorizedOperations()));
    calls.put("missing topic", () -> alice.describeTopics(List.of("orders-2")).allTopicNames().get());
    calls.put("create", () -> alice.createTopics(List.of(new NewTopic("orders-2", 1, (short) 1)),
        new CreateTopicsOptions().validateOnly(true)).all().get());
    calls.put("grow", () -> alice.createPartitions(Map.of("orders", NewPartitions.increaseTo(2)),
        new CreatePartitionsOptions().validateOnly(true)).all().get());
    calls.put("delete", () -> alice.deleteTopics(List.of("orders-2")).all().get());
    calls.put("read settings", () -> alice.describeConfigs(List.of(SETTINGS)).all().get().size());
    calls.put("change settings", () -> alice.incrementalAlterConfigs(Map.of(SETTINGS, List.of(
        new AlterConfigOp(new ConfigEntry("retention.ms", "99000000"), AlterConfigOp.OpType.SET)))).all().get());
    calls.put("first offset", () -> alice.listOffsets(Map.of(ORDERS, OffsetSpec.earliest())).all().get().get(ORDERS).offset());
    calls.put("delete records", () -> alice.deleteRecords(Map.of(ORDERS, RecordsToDelete.beforeOffset(0))).all().get());
    calls.put("list groups", () -> alice.listGroups().all().get().stream().map(GroupListing::groupId).toList());
    calls.put("positions", () -> alice.listConsumerGroupOffsets("billing").partitionsToOffsetAndMetadata().get().keySet());
    calls.put("commit", () -> alice.alterConsumerGroupOffsets("billing", START).all().get());
    calls.put("delete group", () -> alice.deleteConsumerGroups(List.of("billing")).all().get());
    calls.put("list ACLs", () -> alice.describeAcls(AclBindingFilter.ANY).values().get());
    calls.put("write", () -> write(false));
    calls.put("transact", () -> write(true));
    calls.put("read", Rights::read);
    calls.forEach((name, call) -> System.out.println(stage + "; " + name + ": " + attempt(call)));
  }

  static Object write(boolean transactional) throws Exception {
    var settings = (Properties) asAlice.clone();
    if (transactional) settings.put("transactional.id", "tx");
    var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
    try {
      if (transactional) {
        producer.initTransactions();
        producer.beginTransaction();
      }
      producer.send(new ProducerRecord<>("orders", "value")).get();
      if (transactional) producer.commitTransaction();
      return "written";
    } catch (Exception failure) {
      // A producer that may write nowhere hears first of either its id or its topic.
      return attempt(() -> { throw failure; }).endsWith("AuthorizationException") ? "denied" : failure.toString();
    } finally {
      producer.close(Duration.ZERO);
    }
  }

  static Object read() {
    try (var consumer = new KafkaConsumer<>(asAlice, new StringDeserializer(), new StringDeserializer())) {
      consumer.assign(List.of(ORDERS));
      consumer.seek(ORDERS, 0);
      return consumer.poll(Duration.ofSeconds(30)).isEmpty() ? "nothing" : "records";
    }
  }

  static void grant(String[] words) throws Exception {
    var acl = new AclBinding(new ResourcePattern(ResourceType.valueOf(words[2]), words[3], PatternType.PREFIXED),
        new AccessControlEntry("User:alice", "*", AclOperation.valueOf(words[1]), AclPermissionType.valueOf(words[0])));
    root.createAcls(List.of(acl)).all().get();
    while (root.describeAcls(acl.toFilter()).values().get().isEmpty()) Thread.sleep(20);
  }

  static String attempt(Callable<Object> call) {
    try {
      return String.valueOf(call.call());
    } catch (Exception failure) {
      Throwable cause = failure;
      while (cause.getCause() != null) cause = cause.getCause();
      return cause.getClass().getSimpleName();
    }
  }

  static Properties load(String bootstrap, String file) throws Exception {
    var settings = new Properties();
    settings.load(new FileReader(file));
    settings.put("bootstrap.servers", bootstrap);
    return settings;
  }
}
