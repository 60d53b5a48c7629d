import java.time.Duration;
import java.util.*;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.*;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.*;

/** Puts the same questions to any empty broker, and prints each answer or the name of its error. */
public class Script {
  static final TopicPartition ORDERS = new TopicPartition("orders", 0);
  static final TopicPartition LEDGER = new TopicPartition("ledger", 0);
  static final ConfigResource SETTINGS = new ConfigResource(ConfigResource.Type.TOPIC, "orders");
  static final long START = System.currentTimeMillis() - 60_000;
  static String bootstrap;
  static Admin admin;

  public static void main(String[] arguments) throws Exception {
    bootstrap = arguments[0];
    admin = Admin.create(settings(Map.of()));
    topics();
    configs();
    records();
    offsets();
    outsiders();
    members();
    transactions();
    deletions();
    System.out.println("done");
    System.exit(0);
  }

  static void topics() throws Exception {
    ask("create", () -> create(new NewTopic("orders", 2, (short) 1)));
    ask("create with defaults", () -> create(new NewTopic("ledger", Optional.empty(), Optional.empty())));
    ask("create again", () -> create(new NewTopic("orders", 2, (short) 1)));
    ask("create replicated", () -> create(new NewTopic("safe", 1, (short) 3)));
    ask("create with no partitions", () -> create(new NewTopic("none", 0, (short) 1)));
    ask("create with a bad name", () -> create(new NewTopic("a/b", 1, (short) 1)));
    ask("create with a bad key", () -> create(new NewTopic("odd", 1, (short) 1).configs(Map.of("colour", "red"))));
    ask("only validate", () -> admin.createTopics(List.of(new NewTopic("trial", 1, (short) 1)),
        new CreateTopicsOptions().validateOnly(true)).all().get());
    ask("grow", () -> admin.createPartitions(Map.of("orders", NewPartitions.increaseTo(3))).all().get());
    ask("shrink", () -> admin.createPartitions(Map.of("orders", NewPartitions.increaseTo(1))).all().get());
    await(() -> partitionCount("orders") == 3);
    ask("describe a missing topic", () -> partitionCount("absent"));
    ask("list", () -> new TreeSet<>(admin.listTopics().names().get()));
  }

  static void configs() throws Exception {
    ask("set", () -> alter("max.message.bytes", "2000", AlterConfigOp.OpType.SET));
    ask("set nonsense", () -> alter("retention.ms", "soon", AlterConfigOp.OpType.SET));
    ask("append to a number", () -> alter("retention.ms", "1", AlterConfigOp.OpType.APPEND));
    await(() -> setting("max.message.bytes").startsWith("2000"));
    for (var key : List.of("max.message.bytes", "retention.ms", "cleanup.policy")) ask(key, () -> setting(key));
  }

  static void records() {
    try (var producer = producer(Map.of())) {
      for (int delay : new int[] {0, 10, 50, 20, 30}) {
        ask("send", () -> producer.send(new ProducerRecord<>("orders", 0, START + delay, "k", "v" + delay)).get());
      }
      ask("send too much", () -> producer.send(new ProducerRecord<>("orders", 1, "k", "x".repeat(3000))).get());
      ask("send from tomorrow",
          () -> producer.send(new ProducerRecord<>("orders", 2, START + 86_400_000, "k", "v")).get());
    }
    ask("read", () -> read(ORDERS, 1, "read_uncommitted"));
    ask("read past the end", () -> read(ORDERS, 99, "read_uncommitted"));
  }

  static void offsets() {
    ask("latest", () -> offset(ORDERS, OffsetSpec.latest()));
    ask("newest timestamp", () -> offset(ORDERS, OffsetSpec.maxTimestamp()));
    for (int delay : new int[] {-5, 10, 15, 50, 51}) {
      ask("offset at " + delay, () -> offset(ORDERS, OffsetSpec.forTimestamp(START + delay)));
    }
    for (long before : new long[] {2, 1, 99}) {
      ask("delete before " + before, () -> admin.deleteRecords(Map.of(ORDERS, RecordsToDelete.beforeOffset(before)))
          .lowWatermarks().get(ORDERS).get().lowWatermark());
    }
    ask("earliest", () -> offset(ORDERS, OffsetSpec.earliest()));
    ask("read before the start", () -> read(ORDERS, 0, "read_uncommitted"));
  }

  static void outsiders() {
    ask("positions of no group", () -> positions("billing"));
    ask("commit", () -> commit(new OffsetAndMetadata(3, Optional.of(0), "note")));
    ask("commit too much", () -> commit(new OffsetAndMetadata(4, "x".repeat(5000))));
    ask("positions", () -> positions("billing"));
    ask("describe", () -> describe("billing"));
    ask("list groups", () -> admin.listGroups().all().get().stream().map(GroupListing::groupId).toList());
  }

  static void members() throws Exception {
    try (var member = consumer(Map.of("group.id", "billing", "group.instance.id", "a"))) {
      member.subscribe(List.of("orders"));
      await(() -> !member.poll(Duration.ofMillis(100)).isEmpty());
      member.commitSync(Map.of(ORDERS, new OffsetAndMetadata(5)));
      ask("describe with a member", () -> describe("billing"));
      ask("commit over a member", () -> commit(new OffsetAndMetadata(1)));
      ask("delete a member's offsets", () -> admin.deleteConsumerGroupOffsets("billing", Set.of(ORDERS)).all().get());
      ask("delete a member's group", () -> admin.deleteConsumerGroups(List.of("billing")).all().get());
    }
    for (var instance : List.of("b", "a")) {
      ask("remove " + instance, () -> admin.removeMembersFromConsumerGroup("billing",
          new RemoveMembersFromConsumerGroupOptions(List.of(new MemberToRemove(instance)))).all().get());
    }
    ask("describe when empty", () -> describe("billing"));
    try (var hasty = consumer(Map.of("group.id", "hasty", "session.timeout.ms", 100, "heartbeat.interval.ms", 10))) {
      hasty.subscribe(List.of("orders"));
      ask("join with a short session", () -> hasty.poll(Duration.ofSeconds(20)));
    }
  }

  static void transactions() throws Exception {
    var zombie = producer(Map.of("transactional.id", "writer"));
    zombie.initTransactions();
    for (var value : List.of("kept", "aborted", "open")) {
      zombie.beginTransaction();
      ask("send " + value, () -> zombie.send(new ProducerRecord<>("ledger", value)).get());
      zombie.sendOffsetsToTransaction(
          Map.of(ORDERS, new OffsetAndMetadata(value.length())), new ConsumerGroupMetadata("copier"));
      if (value.equals("kept")) zombie.commitTransaction();
      if (value.equals("aborted")) zombie.abortTransaction();
    }
    ask("read committed", () -> read(LEDGER, 0, "read_committed"));
    ask("read uncommitted", () -> read(LEDGER, 0, "read_uncommitted"));
    ask("positions in an open transaction", () -> positions("copier"));
    producer(Map.of("transactional.id", "writer")).initTransactions();
    ask("commit when fenced", () -> { zombie.commitTransaction(); return null; });
    ask("end after fencing", () -> offset(LEDGER, OffsetSpec.latest()));
    ask("positions after fencing", () -> positions("copier"));
    ask("ask for an endless transaction", () -> {
      producer(Map.of("transactional.id", "slow", "transaction.timeout.ms", Integer.MAX_VALUE)).initTransactions();
      return null;
    });
  }

  static void deletions() {
    ask("delete offsets", () -> admin.deleteConsumerGroupOffsets("billing", Set.of(ORDERS)).all().get());
    ask("positions after deletion", () -> positions("billing"));
    for (int round = 0; round < 2; round++) {
      ask("delete a group", () -> admin.deleteConsumerGroups(List.of("billing")).all().get());
      ask("delete a topic", () -> admin.deleteTopics(List.of("ledger")).all().get());
    }
  }

  static void ask(String question, Callable<Object> action) {
    Object answer;
    try {
      answer = action.call();
    } catch (Exception error) {
      answer = (error instanceof ExecutionException ? error.getCause() : error).getClass().getSimpleName();
    }
    System.out.println(question + ": " + answer);
  }

  /** Apache Kafka shows some changes only a moment after it has acknowledged them. */
  static void await(Callable<Boolean> condition) throws Exception {
    for (int attempt = 0; attempt < 200; attempt++) {
      try {
        if (condition.call()) return;
      } catch (ExecutionException notYet) {
        // Such as a topic that is not yet known.
      }
      Thread.sleep(50);
    }
    throw new IllegalStateException("a change never showed");
  }

  static Map<String, Object> settings(Map<String, Object> own) {
    var all = new HashMap<>(own);
    all.put("bootstrap.servers", bootstrap);
    return all;
  }

  static KafkaProducer<String, String> producer(Map<String, Object> own) {
    return new KafkaProducer<>(settings(own), new StringSerializer(), new StringSerializer());
  }

  static KafkaConsumer<String, String> consumer(Map<String, Object> own) {
    var all = settings(own);
    all.putIfAbsent("auto.offset.reset", "earliest");
    all.putAll(Map.of("enable.auto.commit", false, "fetch.max.wait.ms", 20));
    return new KafkaConsumer<>(all, new StringDeserializer(), new StringDeserializer());
  }

  static Object create(NewTopic topic) throws Exception {
    return admin.createTopics(List.of(topic)).numPartitions(topic.name()).get();
  }

  static int partitionCount(String topic) throws Exception {
    return admin.describeTopics(List.of(topic)).allTopicNames().get().get(topic).partitions().size();
  }

  static Object alter(String key, String value, AlterConfigOp.OpType how) throws Exception {
    var change = new AlterConfigOp(new ConfigEntry(key, value), how);
    return admin.incrementalAlterConfigs(Map.of(SETTINGS, List.of(change))).all().get();
  }

  static String setting(String key) throws Exception {
    var entry = admin.describeConfigs(List.of(SETTINGS)).all().get().get(SETTINGS).get(key);
    return entry.value() + " " + entry.source() + " " + entry.type();
  }

  static String offset(TopicPartition partition, OffsetSpec which) throws Exception {
    var found = admin.listOffsets(Map.of(partition, which)).partitionResult(partition).get();
    return found.offset() + (found.timestamp() < 0 ? "" : " at " + (found.timestamp() - START));
  }

  static List<String> read(TopicPartition partition, long from, String isolation) {
    try (var reader = consumer(Map.of("isolation.level", isolation, "auto.offset.reset", "none"))) {
      reader.assign(List.of(partition));
      reader.seek(partition, from);
      long end = reader.endOffsets(List.of(partition)).get(partition);
      var seen = new ArrayList<String>(List.of("end=" + end));
      while (reader.position(partition) != end) {
        for (var record : reader.poll(Duration.ofMillis(100))) seen.add(record.offset() + "=" + record.value());
      }
      return seen;
    }
  }

  static Object commit(OffsetAndMetadata position) throws Exception {
    return admin.alterConsumerGroupOffsets("billing", Map.of(ORDERS, position)).partitionResult(ORDERS).get();
  }

  static Object positions(String group) throws Exception {
    return admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata().get();
  }

  static Object describe(String name) throws Exception {
    var group = admin.describeConsumerGroups(List.of(name)).all().get().get(name);
    var members = group.members().stream()
        .map(member -> List.of(member.groupInstanceId(), member.host(), member.assignment().topicPartitions().size()));
    return List.of(group.groupState(), group.isSimpleConsumerGroup(), group.partitionAssignor(), members.toList());
  }
}
