package pods

import (
	"cmp"
	"crypto/x509"
	"slices"
	"strings"

	"github.com/certmend/certmend/internal/core/cabundle"
	"github.com/certmend/certmend/internal/core/workload"
)

const (
	// maxHosts is how many names are asked for on one port, apart from none.
	maxHosts = 2
	// mysqlPort is probed only if it is listed. MySQL blocks an address after 100 connections without a login.
	mysqlPort = 3306
)

// A ProbeTarget is a port of a pod on which it may show its certificate.
type ProbeTarget struct {
	Port int32
	// Bundles are those with which the API server calls this port, if it does.
	Bundles []cabundle.Bundle
	// Guessed is true if nothing says that the port speaks TLS. It is tried only if no other shows the certificate.
	Guessed bool
	// MySQL is true for its port, and for any to which a Service forwards that.
	MySQL bool
}

// ProbeTargets returns the ports that are known to speak TLS, given the Services that select the pod
// and the value of the annotation tls-ports.
func ProbeTargets(
	pod *workload.Pod, services []*workload.Service, holders []*cabundle.Holder, listed string,
) []ProbeTarget {
	list := targetList{pod: pod, services: services}
	ports, _ := workload.ParsePorts(listed) // admission has warned of it
	for _, port := range ports {
		list.add(pod.Port(port))
	}
	byName := func(a, b *workload.Service) int { return cmp.Compare(a.Name, b.Name) }
	for _, service := range slices.SortedFunc(slices.Values(services), byName) {
		for _, port := range service.Ports {
			if bundles := cabundle.Calling(holders, service.NamespacedName, port.Number); port.TLS || len(bundles) > 0 {
				list.addUnlisted(pod.Port(port.Target), bundles...)
			}
		}
	}
	for _, port := range pod.Ports {
		if port.TLS {
			list.addUnlisted(port.Number)
		}
	}
	return list.targets[:min(len(list.targets), workload.MaxPorts)]
}

// WithGuesses adds to the known targets the other TCP ports that the pod's Services, containers and probes declare.
// It adds none if the annotation tls-ports lists any, or if the pod does not take the Secret's key.
func WithGuesses(
	known []ProbeTarget, pod *workload.Pod, secret string, services []*workload.Service, listed string,
) []ProbeTarget {
	if ports, _ := workload.ParsePorts(listed); len(ports) > 0 || pod.Secret(secret).TrustOnly {
		return known
	}
	var ports []int32
	for _, service := range services {
		for _, port := range service.Ports {
			ports = append(ports, pod.Port(port.Target))
		}
	}
	slices.Sort(ports)
	for _, port := range pod.Ports {
		ports = append(ports, port.Number)
	}
	list := targetList{pod: pod, services: services, targets: slices.Clone(known)}
	for _, port := range ports {
		list.addUnlisted(port)
	}
	for i := len(known); i < len(list.targets); i++ {
		list.targets[i].Guessed = true
	}
	return list.targets[:min(len(list.targets), len(known)+workload.MaxPorts)]
}

// ProbedTargets returns those that a probe reads now. A trial repeats its handshakes quickly,
// and so spares MySQL and the ports that may speak anything.
func (p Pod) ProbedTargets() []ProbeTarget {
	if !p.OnTrial {
		return p.Targets
	}
	return slices.DeleteFunc(slices.Clone(p.Targets), func(t ProbeTarget) bool { return t.Guessed || t.MySQL })
}

// A targetList collects each of a pod's ports once.
type targetList struct {
	pod      *workload.Pod
	services []*workload.Service
	targets  []ProbeTarget
}

func (l *targetList) add(port int32, bundles ...cabundle.Bundle) {
	// On the node's network, a port that the pod does not declare is someone else's.
	declared := slices.ContainsFunc(l.pod.Ports, func(p workload.Port) bool { return p.Number == port })
	if port == 0 || l.pod.HostNetwork && !declared {
		return
	}
	i := slices.IndexFunc(l.targets, func(t ProbeTarget) bool { return t.Port == port })
	if i < 0 {
		i, l.targets = len(l.targets), append(l.targets, ProbeTarget{Port: port, MySQL: l.isMySQL(port)})
	}
	slices.SortStableFunc(bundles, func(a, b cabundle.Bundle) int { return cmp.Compare(a.Holder, b.Holder) })
	l.targets[i].Bundles = append(l.targets[i].Bundles, bundles...)
}

func (l *targetList) addUnlisted(port int32, bundles ...cabundle.Bundle) {
	if !l.isMySQL(port) {
		l.add(port, bundles...)
	}
}

func (l *targetList) isMySQL(port int32) bool {
	forwardsMySQL := func(p workload.ServicePort) bool { return p.Number == mysqlPort && l.pod.Port(p.Target) == port }
	return port == mysqlPort || slices.ContainsFunc(l.services, func(s *workload.Service) bool {
		return slices.ContainsFunc(s.Ports, forwardsMySQL)
	})
}

// Hosts returns the names to ask for, in turn, of a server that may pick its certificate by name. The last is "".
func (t ProbeTarget) Hosts(current *x509.Certificate) []string {
	var hosts []string
	if len(t.Bundles) > 0 {
		hosts = append(hosts, t.Bundles[0].Host())
	}
	for _, name := range current.DNSNames {
		host := strings.Replace(name, "*", "certmend", 1)
		if len(hosts) < maxHosts && !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	return append(hosts, "")
}
