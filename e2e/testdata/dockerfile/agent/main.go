// Command agent binds a port that only root or a capability may bind.
package main

import (
	"fmt"
	"log"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

func main() {
	port, err := strconv.Atoi(os.Getenv("AGENT_PORT"))
	if err != nil {
		log.Fatal(err)
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	if err != nil {
		log.Fatal("socket: ", err)
	}
	if err := unix.Bind(socket, &unix.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		log.Fatal("bind: ", err)
	}
	fmt.Println("user", os.Geteuid(), "listens on", port)
}
