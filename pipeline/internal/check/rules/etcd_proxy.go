package rules

import "github.com/caasrel/caasrel/pipeline/internal/render/deploy"

const grpcProxy = "grpc-proxy start"

// listensWithTLS reports whether etcd's gRPC proxy offers TLS to its clients. --cert and --cacert are for its members.
func (l commandLine) listensWithTLS() bool {
	return l.Subcommand == grpcProxy && len(l.given("cert-file", "key-file", "trusted-ca-file", "auto-tls")) > 0
}

func openEtcdProxies(p *pass) {
	for _, c := range p.View.Commands {
		p.judgeProxy(c)
	}
}

// judgeProxy needs only --trusted-ca-file, with which the proxy demands a certificate of every client.
func (p *pass) judgeProxy(c deploy.Command) {
	line := lineOf(c)
	if c.Program != "etcd" || line.Subcommand != grpcProxy || len(line.given("trusted-ca-file")) > 0 {
		return
	}
	at := c.Pos
	if listen, ok := line.Get("listen-addr"); ok {
		at = listen.Pos
	}
	if line.Partial {
		p.skip(at, "whether etcd's proxy asks for a certificate is known only at deploy time")
		return
	}
	p.add(at, []string{c.Host}, Finding{
		Message:     "etcd's proxy asks its clients for no certificate",
		Consequence: "whoever reaches its port, as any user of the host does, can read and write all of the cluster's data",
		Fix:         "give it --trusted-ca-file, --cert-file and --key-file, and the API server https:// and its etcd TLS flags; `caasrel init --update` does so for the stock roles",
	})
}
