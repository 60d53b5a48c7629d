"""The reader that mirror_readers_test.cpp describes, with kafka-python. It also checks that it reaches the end."""

import sys

import kafka  # type: ignore[import-not-found]


def main(bootstrap: str) -> None:
    partition = kafka.TopicPartition("orders", 0)
    consumer = kafka.KafkaConsumer(bootstrap_servers=bootstrap, auto_offset_reset="earliest")
    consumer.assign([partition])
    for _ in range(2):
        offsets: list[int] = []
        while not offsets or consumer.position(partition) < consumer.end_offsets([partition])[partition]:
            offsets += [record.offset for record in consumer.poll(timeout_ms=100).get(partition, [])]
        print(*offsets, sep="\n", flush=True)


main(sys.argv[1])
