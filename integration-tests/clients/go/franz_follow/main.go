// The reader that mirror_readers_test.cpp describes, with franz-go.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/twmb/franz-go/pkg/kgo"
)

func main() {
	client, err := kgo.NewClient(kgo.SeedBrokers(os.Args[1]), kgo.ConsumeTopics("orders"))
	if err != nil {
		log.Panic(err)
	}
	for read := 0; read < 4; {
		fetches := client.PollFetches(context.Background())
		if err := fetches.Err(); err != nil {
			log.Panic(err)
		}
		fetches.EachRecord(func(record *kgo.Record) { fmt.Println(record.Offset) })
		read += fetches.NumRecords()
	}
}
