// The round trip that other_languages_test.cpp describes, with sarama at its default protocol version.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"sync/atomic"
	"time"

	"github.com/IBM/sarama"
)

const topic = "orders"

var brokers = os.Args[1:]

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func settings() *sarama.Config {
	config := sarama.NewConfig()
	config.Producer.Return.Successes = true
	config.Producer.Partitioner = sarama.NewManualPartitioner
	config.Producer.RequiredAcks = sarama.WaitForAll
	config.Producer.Compression = sarama.CompressionLZ4
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Consumer.IsolationLevel = sarama.ReadCommitted
	return config
}

func write(producer sarama.SyncProducer, prefix string) {
	var messages []*sarama.ProducerMessage
	for index := range int32(30) {
		value := sarama.StringEncoder(fmt.Sprintf("%s-%d", prefix, index))
		messages = append(messages, &sarama.ProducerMessage{Topic: topic, Partition: index % 3, Value: value})
	}
	check(producer.SendMessages(messages))
}

type printer struct {
	read atomic.Int32
	done context.CancelFunc
}

func (*printer) Setup(sarama.ConsumerGroupSession) error { return nil }

func (*printer) Cleanup(session sarama.ConsumerGroupSession) error {
	session.Commit()
	return nil
}

func (p *printer) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for message := range claim.Messages() {
		fmt.Println(string(message.Value))
		session.MarkMessage(message, "")
		if p.read.Add(1) == 60 {
			p.done()
		}
	}
	return nil
}

func main() {
	admin := must(sarama.NewClusterAdmin(brokers, settings()))
	check(admin.CreateTopic(topic, &sarama.TopicDetail{NumPartitions: 3, ReplicationFactor: 1}, false))
	write(must(sarama.NewSyncProducer(brokers, settings())), "plain")

	config := settings()
	config.Producer.Idempotent = true
	config.Producer.Transaction.ID = "writer"
	config.Net.MaxOpenRequests = 1
	producer := must(sarama.NewSyncProducer(brokers, config))
	check(producer.BeginTxn())
	write(producer, "aborted")
	check(producer.AbortTxn())
	check(producer.BeginTxn())
	write(producer, "kept")
	check(producer.CommitTxn())

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	group := must(sarama.NewConsumerGroup(brokers, "billing", settings()))
	check(group.Consume(ctx, []string{topic}, &printer{done: cancel}))
	check(group.Close())
}
