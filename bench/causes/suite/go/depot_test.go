package depot

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"sync"
	"testing"
	"time"
)

func sample() Shelf { return Shelf{"a": 0.3, "b": 0.2, "c": 0.1, "d": 0} }

func TestG01(t *testing.T) {
	if got, want := sample().Names(), []string{"a", "b", "c", "d"}; !reflect.DeepEqual(got, want) {
		t.Errorf("Names() = %v, want %v", got, want)
	}
}

func TestG02(t *testing.T) {
	if got := sample().Any(); got != "a" {
		t.Errorf("got %q", got)
	}
}

func TestG03(t *testing.T) {
	if got, want := sample().String(), "a=0.3;b=0.2;c=0.1;d=0;"; got != want {
		t.Fatalf("expected %q but got %q", want, got)
	}
}

func TestG04(t *testing.T) {
	if got := sample().Weight(); got != 0.6 {
		t.Errorf("got %v, want 0.6", got)
	}
}

func TestG05(t *testing.T) {
	if got := Describe(2); got != "2kg" {
		t.Errorf("got %q, want 2kg", got)
	}
}

func TestPounds(t *testing.T) {
	Unit = "lb"
	if got := Describe(2); got != "2lb" {
		t.Errorf("got %q, want 2lb", got)
	}
}

func TestG06(t *testing.T) {
	if got := RouteCount(); got != 1 {
		t.Errorf("got %d, want 1", got)
	}
}

func TestAddRoute(t *testing.T) {
	AddRoute("a", "b")
	if RouteCount() == 0 {
		t.Error("no route")
	}
}

func TestG07(t *testing.T) {
	if Dock(3) == Dock(3) {
		t.Error("same dock")
	}
}

func TestG08(t *testing.T) {
	if got := Mixed([]string{"a", "b"}); got[0] == "a" {
		t.Errorf("unchanged: %v", got)
	}
}

func TestG09(t *testing.T) {
	got := Stamp()
	os.ReadDir("/usr/lib")
	os.ReadDir("/etc")
	if want := time.Now().UnixMilli(); got != want {
		t.Errorf("got %d, want %d", got, want)
	}
}

func TestG10(t *testing.T) {
	if got := Shift(); got != "day" {
		t.Errorf("got %s", got)
	}
}

func TestG11(t *testing.T) {
	if got := Region(); got != "eu" {
		t.Errorf("got %s", got)
	}
}

func TestG12(t *testing.T) {
	var truck Truck
	truck.Load()
	time.Sleep(18 * time.Millisecond)
	if !truck.Loaded() {
		t.Error("truck is empty")
	}
}

func TestG13(t *testing.T) {
	done := make(chan struct{})
	go func() { handle(); close(done) }()
	select {
	case <-done:
	case <-time.After(18 * time.Millisecond):
		t.Fatal("no result")
	}
}

func TestG14(t *testing.T) {
	ctx, cancel := context.WithTimeout(context.Background(), 18*time.Millisecond)
	defer cancel()
	handle()
	if err := ctx.Err(); err != nil {
		t.Fatal(err)
	}
}

func TestG15(t *testing.T) {
	var truck Truck
	var group sync.WaitGroup
	for range 2 {
		group.Add(1)
		go func() { defer group.Done(); truck.AddBox() }()
	}
	group.Wait()
	if truck.boxes != 2 {
		t.Errorf("got %d, want 2", truck.boxes)
	}
}

func TestG16(t *testing.T) {
	names := make(chan string, 2)
	for _, name := range []string{"a", "b"} {
		go func() { handle(); names <- name }()
	}
	if got := <-names; got != "a" {
		t.Errorf("got %s", got)
	}
}

func TestG17(t *testing.T) {
	express, standard := make(chan int, 1), make(chan int, 1)
	express <- 1
	standard <- 2
	select {
	case <-express:
	case <-standard:
		t.Error("standard came first")
	}
}

func TestG18(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if Dock(3) == 0 {
			peer, _, _ := w.(http.Hijacker).Hijack()
			peer.Close()
		}
	}))
	defer server.Close()
	response, err := server.Client().Get(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
}

func TestG19(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:"+os.Getenv("SUITE_PORT"))
	if err != nil {
		t.Fatal(err)
	}
	listener.Close()
}
