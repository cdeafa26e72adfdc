// Timestart prints the seconds from rollgate.Start to the first decision, for the benchmark.
// Its argument is the host's binary.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"rollgate.example/rollgate"
	"rollgate.example/rollgate/rebaseline"
)

func main() {
	ctx, began := context.Background(), time.Now()
	client, err := rollgate.Start(ctx, rollgate.WithBinary(os.Args[1]))
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	_, err = rebaseline.Decide(ctx, client, rebaseline.Snapshot{
		Members: []rebaseline.Member{{Name: "a", Status: rebaseline.StatusWaiting}},
		Budget:  rebaseline.Count(1),
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(time.Since(began).Seconds())
}
