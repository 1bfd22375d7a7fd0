package depot

import (
	crand "crypto/rand"
	"fmt"
	"math/rand"
	"os"
	"strings"
	"sync"
	"time"
)

var Unit = "kg"

var routes = map[string]string{}

func handle() {
	var b [1]byte
	crand.Read(b[:])
	time.Sleep(time.Duration(b[0]) * 120 * time.Microsecond)
}

type Shelf map[string]float64

func (s Shelf) Names() []string {
	var names []string
	for name := range s {
		names = append(names, name)
	}
	return names
}

func (s Shelf) Any() string {
	for name := range s {
		return name
	}
	return ""
}

func (s Shelf) String() string {
	var out strings.Builder
	for name, weight := range s {
		fmt.Fprintf(&out, "%s=%v;", name, weight)
	}
	return out.String()
}

func (s Shelf) Weight() (sum float64) {
	for _, weight := range s {
		sum += weight
	}
	return sum
}

func Describe(n int) string { return fmt.Sprint(n, Unit) }

func AddRoute(from, to string) { routes[from] = to }

func RouteCount() int { return len(routes) }

func Dock(count int) int { return rand.Intn(count) }

func Mixed(items []string) []string {
	rand.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}

func Stamp() int64 { return time.Now().UnixMilli() }

func Shift() string { return [2]string{"day", "night"}[time.Now().Second()%2] }

func Region() string {
	if region := os.Getenv("BOARD_REGION"); region != "" {
		return region
	}
	return "eu"
}

type Truck struct {
	mu     sync.Mutex
	loaded bool
	boxes  int
}

func (t *Truck) Load() {
	go func() {
		handle()
		t.mu.Lock()
		defer t.mu.Unlock()
		t.loaded = true
	}()
}

func (t *Truck) Loaded() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.loaded
}

func (t *Truck) AddBox() {
	handle()
	boxes := t.boxes
	time.Sleep(7 * time.Millisecond)
	t.boxes = boxes + 1
}
