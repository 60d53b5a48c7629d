"""Sends numbered events to the topic user_activity."""

import argparse
import json

import kafka  # type: ignore[import-not-found]

USERS = ("ash", "birch", "cedar", "elm", "fir", "oak", "yew")
ACTIONS = ("login", "search", "view", "purchase", "logout")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bootstrap", help="such as localhost:9092")
    parser.add_argument("first", type=int, help="the first event's number")
    parser.add_argument("count", type=int)
    options = parser.parse_args()

    producer = kafka.KafkaProducer(bootstrap_servers=options.bootstrap, enable_idempotence=True)
    sent = []
    for number in range(options.first, options.first + options.count):
        user = USERS[number % len(USERS)]
        event = {"number": number, "user": user, "action": ACTIONS[number % len(ACTIONS)]}
        sent.append(producer.send("user_activity", key=user.encode(), value=json.dumps(event).encode()))
    for record in sent:
        record.get(timeout=60)  # Raises unless the cluster has acknowledged it.
    producer.close()


if __name__ == "__main__":
    main()
