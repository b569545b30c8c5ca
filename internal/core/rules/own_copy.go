package rules

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/certmend/certmend/internal/core/facts"
	"github.com/certmend/certmend/internal/core/keypair"
	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/workload"
)

// A Proof is what shows that a Secret with a copy's label and name is one of certmend's copies.
// Nothing that the Secret says of itself is one: whoever may create a Secret can say anything.
type Proof int

// The proofs, from the weakest to the strongest.
const (
	NoProof Proof = iota
	// SameKey is a Secret that holds its source's private key already.
	SameKey
	// Computed is the name that certmend gives the source's copy now.
	Computed
	// Recorded is a name that admission has noted on a workload that uses the source, or whose old pods do.
	Recorded
)

// ProofByName returns the strongest Proof for the Secret that takes no read.
func ProofByName(cluster facts.Reader, secret *corev1.Secret) Proof {
	c, marked := marks.ReadCopy(secret)
	switch namespace := secret.Namespace; {
	case marked && recorded(cluster, namespace, c):
		return Recorded
	case marked && cluster.Mode(namespace) != "" && c.Name == computedName(cluster, namespace, c.Source):
		return Computed
	}
	return NoProof
}

// ProofOf returns the strongest Proof for the Secret. It reads both Secrets whole if their names prove nothing.
func ProofOf(cluster facts.Reader, secret *corev1.Secret) Proof {
	proof := ProofByName(cluster, secret)
	c, marked := marks.ReadCopy(secret)
	if proof == NoProof && marked && keypair.SharesKey(cluster.Secret(secret.Namespace, c.Name), cluster.Secret(secret.Namespace, c.Source)) {
		return SameKey
	}
	return proof
}

// OwnCopy reports whether a Secret is provably one of certmend's copies.
func OwnCopy(cluster facts.Reader, secret *corev1.Secret) bool {
	return ProofOf(cluster, secret) != NoProof
}

// recorded also asks for the label where the namespace has not opted in. The label sends a workload
// through admission, which there takes it off. So one that has it dates from an earlier opt-in.
func recorded(cluster facts.Reader, namespace string, c marks.Copy) bool {
	records := func(w workload.Workload) bool {
		return w.Recorded(c.Name, c.Source) && (cluster.Mode(namespace) != "" || w.Managed())
	}
	return slices.ContainsFunc(cluster.WorkloadsOfSecret(namespace, c.Source), records) ||
		slices.ContainsFunc(cluster.WorkloadsOfSecret(namespace, c.Name), records)
}

func computedName(cluster facts.Reader, namespace, source string) string {
	if cert := facts.Writer(cluster, namespace, source); cert != nil {
		return marks.CopyName(source, Hash(cert))
	}
	if len(cluster.WorkloadsOfSecret(namespace, source)) == 0 {
		return ""
	}
	return marks.CopyName(source, marks.Hash(""))
}

// IsCASecret reports whether a CA's Certificate writes the Secret, or an issuer keeps its key there.
// Such a Secret is never copied.
func (r Settings) IsCASecret(cluster facts.Reader, namespace, secret string) bool {
	if cert := facts.Writer(cluster, namespace, secret); cert != nil && cert.Spec.IsCA {
		return true
	}
	return len(r.IssuersOfSecret(cluster, namespace, secret)) > 0
}
