// Package marks defines what certmend reads from and stores on objects: labels,
// annotations and generated names.
//
// Everything here is a stored format. Later releases must read it as it is.
// Any tenant can forge a mark, so a mark is a hint and never a permission.
package marks

import (
	"slices"
	"strings"
)

// Set by users.
const (
	// Mode is the namespace label that opts in.
	Mode = "certmend.io/mode"
	// Enforce is the Mode that fixes and denies.
	Enforce = "enforce"
	// Warn is the Mode that keeps up existing fixes, starts none and denies nothing.
	Warn = "warn"

	// Skip is the annotation that lists the rules that leave an object alone.
	Skip = "certmend.io/skip"
	// SkipAll stands for every rule in Skip.
	SkipAll = "all"

	// RestartOnRenewal is the workload annotation that asks for a rollout at each renewal.
	RestartOnRenewal = "certmend.io/restart-on-renewal"
	// RestartWindow is the annotation that says when certmend may start a restart.
	RestartWindow = "certmend.io/restart-window"
	// TLSPorts is the workload annotation that lists further ports that speak TLS.
	TLSPorts = "certmend.io/tls-ports"
	// Successor is the issuer annotation that names the issuer to which its Certificates move.
	Successor = "certmend.io/successor"
)

// Set by certmend.
const (
	// Manager is certmend's field manager and the source of its Events.
	Manager = "certmend"

	// Managed labels the objects whose spec certmend changed, so that the
	// webhook still sees them after their namespace's label is gone.
	Managed = "certmend.io/managed"
	// Secrets is the workload annotation that holds its Records.
	Secrets = "certmend.io/secrets"

	// Orders is the workload annotation that holds its Order.
	Orders = "certmend.io/order"
	// FormerCopies is the workload annotation that lists the copies that it has named
	// before. Old pods may mount one, a rollback may bring one back, and its shape alone proves nothing.
	FormerCopies = "certmend.io/former-copies"
	// Restarted is the pod template annotation whose change restarts a workload.
	Restarted = "certmend.io/restarted"

	// HashedName is the Certificate annotation that shows its copy's name.
	HashedName = "certmend.io/hashed-name"
	// Adopted is the Certificate annotation that lists the rules that no longer
	// wait for a rollout or an issuance before they act.
	Adopted = "certmend.io/adopted"
	// OriginalIssuer is the Certificate annotation that keeps the issuerRef as
	// the user wrote it, while the Certificate uses its generated CA.
	OriginalIssuer = "certmend.io/original-issuer"
	// GaveUp is the Certificate annotation with the generation at which the
	// controller stopped waiting for the generated CA to sign.
	GaveUp = "certmend.io/gave-up"
	// CAFor is the annotation that names the leaf of a generated root or Issuer.
	CAFor = "certmend.io/ca-for"

	// SecretRole labels the only Secrets that certmend's account may write.
	SecretRole = "certmend.io/secret"
	// RoleCopy is the SecretRole of a published copy.
	RoleCopy = "copy"
	// RoleRoot is the SecretRole of a generated root's key pair.
	RoleRoot = "root"
	// RoleTrust is the SecretRole of an issuer's trust Secret.
	RoleTrust = "trust"
	// RoleServingCA is the SecretRole of the CA behind certmend's own serving certificate.
	RoleServingCA = "serving-ca"

	// Refreshed is the pod annotation whose change makes the kubelet refresh mounted files.
	Refreshed = "certmend.io/refreshed"
	// Leaving, on certmend's MutatingWebhookConfiguration, makes every namespace
	// count as unlabelled, so that nothing is adopted again during an uninstall.
	Leaving = "certmend.io/leaving"
	// Restoring is the annotation in which a restore keeps what its second write needs.
	Restoring = "certmend.io/restoring"
)

// Pointer returns the JSON pointer of one of these keys, in "labels" or "annotations".
func Pointer(field, key string) string {
	return "/metadata/" + field + "/" + strings.ReplaceAll(key, "/", "~1")
}

// List splits an annotation that lists values with commas.
func List(value string) []string {
	var items []string
	for item := range strings.SplitSeq(value, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// Lists reports whether such an annotation has the item.
func Lists(value, item string) bool {
	return slices.Contains(List(value), item)
}
