// The reader that mirror_readers_test.cpp describes, with sarama.
package main

import (
	"fmt"
	"log"
	"os"

	"github.com/IBM/sarama"
)

func main() {
	consumer, err := sarama.NewConsumer(os.Args[1:], nil)
	if err != nil {
		log.Panic(err)
	}
	partition, err := consumer.ConsumePartition("orders", 0, sarama.OffsetOldest)
	if err != nil {
		log.Panic(err)
	}
	for range 4 {
		fmt.Println((<-partition.Messages()).Offset)
	}
}
