// The round trip that other_languages_test.cpp describes, with franz-go.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const topic = "orders"

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func connect(options ...kgo.Opt) *kgo.Client {
	common := []kgo.Opt{kgo.SeedBrokers(os.Args[1]), kgo.RecordPartitioner(kgo.ManualPartitioner())}
	client, err := kgo.NewClient(append(common, options...)...)
	check(err)
	return client
}

func write(ctx context.Context, client *kgo.Client, prefix string) {
	var records []*kgo.Record
	for index := range int32(30) {
		value := fmt.Appendf(nil, "%s-%d", prefix, index)
		records = append(records, &kgo.Record{Topic: topic, Partition: index % 3, Value: value})
	}
	check(client.ProduceSync(ctx, records...).FirstErr())
}

func main() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	plain := connect()
	create := kmsg.NewPtrCreateTopicsRequest()
	create.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: topic, NumPartitions: 3, ReplicationFactor: 1}}
	created, err := create.RequestWith(ctx, plain)
	check(err)
	check(kerr.ErrorForCode(created.Topics[0].ErrorCode))
	write(ctx, plain, "plain")

	producer := connect(kgo.TransactionalID("writer"))
	for _, prefix := range []string{"aborted", "kept"} {
		check(producer.BeginTransaction())
		write(ctx, producer, prefix)
		check(producer.EndTransaction(ctx, prefix == "kept"))
	}

	consumer := connect(kgo.ConsumerGroup("billing"), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit(),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	for read := 0; read < 60; {
		fetches := consumer.PollFetches(ctx)
		check(fetches.Err())
		fetches.EachRecord(func(record *kgo.Record) { fmt.Println(string(record.Value)) })
		read += fetches.NumRecords()
	}
	check(consumer.CommitUncommittedOffsets(ctx))
	consumer.Close()
}
