"""The round trip that other_languages_test.cpp describes, with kafka-python."""

import itertools
import sys

import kafka  # type: ignore[import-not-found]

TOPIC = "orders"


def write(producer: kafka.KafkaProducer, prefix: str) -> None:
    sent = [producer.send(TOPIC, f"{prefix}-{index}".encode(), partition=index % 3) for index in range(30)]
    for record in sent:
        record.get(timeout=30)


def main(bootstrap: str) -> None:
    admin = kafka.KafkaAdminClient(bootstrap_servers=bootstrap)
    admin.create_topics([kafka.admin.NewTopic(TOPIC, num_partitions=3, replication_factor=1)])
    write(kafka.KafkaProducer(bootstrap_servers=bootstrap, compression_type="gzip"), "plain")

    producer = kafka.KafkaProducer(bootstrap_servers=bootstrap, transactional_id="writer")
    producer.init_transactions()
    for prefix, end in (("aborted", producer.abort_transaction), ("kept", producer.commit_transaction)):
        producer.begin_transaction()
        write(producer, prefix)
        end()

    consumer = kafka.KafkaConsumer(
        TOPIC,
        bootstrap_servers=bootstrap,
        group_id="billing",
        auto_offset_reset="earliest",
        enable_auto_commit=False,
        isolation_level="read_committed",
        consumer_timeout_ms=30_000,
    )
    for record in itertools.islice(consumer, 60):
        print(record.value.decode())
    consumer.commit()
    consumer.close()


main(sys.argv[1])
