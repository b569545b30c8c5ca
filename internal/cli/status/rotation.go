package status

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certmend/certmend/internal/cli/inventory"
	"github.com/certmend/certmend/internal/cli/report"
	"github.com/certmend/certmend/internal/core/facts"
	"github.com/certmend/certmend/internal/core/keypair"
	"github.com/certmend/certmend/internal/core/marks"
)

// An Issuer is a CA issuer that certmend looks after, and how far its rotation has come.
type Issuer struct {
	Kind      string     `json:"kind"`
	Namespace string     `json:"namespace"`
	Name      string     `json:"name"`
	Step      marks.Step `json:"step"`
	// Problem says why the Step is Blocked.
	Problem string `json:"problem,omitempty"`
	// Roots start with the current one.
	Roots []Root `json:"roots"`
	// Members are those in the namespaces that were asked for.
	Members []Member `json:"members"`
	// Awaited, Overran and Unrestarted are as in the [marks.Rotation].
	Awaited     []string `json:"awaited,omitempty"`
	Overran     []string `json:"overran,omitempty"`
	Unrestarted []string `json:"unrestarted,omitempty"`
	// Distrusted are the IDs of the roots that never return.
	Distrusted []string `json:"distrusted,omitempty"`
	// Warnings are its latest Events of that type. While its trust Secret cannot be written, only they are up to date.
	Warnings []Event `json:"warnings,omitempty"`
}

// A Root is one that an Issuer's members trust.
type Root struct {
	ID      string    `json:"id"`
	Subject string    `json:"subject"`
	Expires time.Time `json:"expires"`
}

// A Member is a Certificate that an Issuer signs.
type Member struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Root is the ID of the one that its Secret's certificate is under.
	Root string `json:"root,omitempty"`
	// Inside is true if certmend can change what it trusts. Reason says why not.
	Inside bool   `json:"inside"`
	Reason string `json:"reason,omitempty"`
}

// readTrust adds the trust Secrets of the ClusterIssuers that the namespace uses, which are kept elsewhere.
func (f *contents) readTrust(ctx context.Context, c client.Reader, namespace string) error {
	for _, issuer := range inventory.All[*cmapi.ClusterIssuer](f.Inventory) {
		if namespace == "" || !facts.Rotates(issuer) || len(f.CertificatesOfIssuer("", issuer.Name)) == 0 {
			continue
		}
		var secret corev1.Secret
		switch err := c.Get(ctx, client.ObjectKey{Namespace: f.settings.SecretNamespace(""), Name: marks.TrustName(issuer.Name)}, &secret); {
		case err == nil:
			f.Add(&secret)
		case apierrors.IsForbidden(err):
			f.notes = append(f.notes, fmt.Sprintf("You may not read the trust Secret of ClusterIssuer %q, so its rotation is left out.", issuer.Name))
		case !apierrors.IsNotFound(err):
			return fmt.Errorf("read the trust Secret of ClusterIssuer %q: %w", issuer.Name, err)
		}
	}
	return nil
}

func (f *contents) issuers() (issuers []Issuer) {
	for _, issuer := range inventory.All[cmapi.GenericIssuer](f.Inventory) {
		trust := f.Secret(f.settings.SecretNamespace(issuer.GetNamespace()), marks.TrustName(issuer.GetName()))
		record, ok := marks.ReadRotation(trust)
		if !ok || record.Issuer != marks.IssuerName(client.ObjectKeyFromObject(issuer)) {
			continue
		}
		i := Issuer{
			Kind: facts.KindOf(issuer), Namespace: issuer.GetNamespace(), Name: issuer.GetName(), Step: record.Step, Problem: record.Problem,
			Roots: []Root{}, Members: []Member{}, Awaited: record.Awaited, Overran: record.Overran, Unrestarted: record.Unrestarted, Distrusted: record.Distrusted,
		}
		i.Warnings = slices.DeleteFunc(f.eventsOf([]objectKey{{i.Kind, i.Namespace, i.Name}}), func(e Event) bool {
			return e.Type != corev1.EventTypeWarning
		})
		for _, root := range keypair.Certificates(trust.Data[cmmeta.TLSCAKey]) {
			i.Roots = append(i.Roots, Root{keypair.RootID(root), root.Subject.String(), root.NotAfter.UTC()})
		}
		line, _ := facts.Succession(f, issuer) // the record has the problem
		for _, cert := range facts.Members(f, line) {
			m := Member{Namespace: cert.Namespace, Name: cert.Name, Reason: f.settings.Outside(f, cert)}
			if secret := f.Secret(cert.Namespace, cert.Spec.SecretName); secret != nil {
				if chain, ok := keypair.MemberChain(secret.Data); ok {
					m.Root = keypair.RootID(chain.Root())
				}
			}
			m.Inside = m.Reason == ""
			i.Members = append(i.Members, m)
		}
		issuers = append(issuers, i)
	}
	return issuers
}

// steps says what each waits for.
var steps = map[marks.Step]string{
	marks.Steady:      "one root, and nothing to do",
	marks.Dormant:     `a split from before certmend waits for an issuance, or for "certmend rotate"`,
	marks.Widening:    "waiting until the pods have the new root",
	marks.Moving:      `each member moves to the new root at its renewal, or with "certmend rotate"`,
	marks.Dropping:    "waiting until nothing needs the old root",
	marks.Distrusting: "waiting until the pods that had a distrusted root are restarted",
}

// writeIssuers leaves out, unless all is asked for, the issuers at rest and all but a few members.
func (r Report) writeIssuers(p *report.Printer, now time.Time, all bool) {
	for _, i := range r.Issuers {
		if i.Step == marks.Steady && len(i.Warnings) == 0 && !all {
			continue
		}
		p.Linef(report.Bold, "%s", report.Object(i.Kind, i.Namespace, i.Name))
		p.Paragraph("  Step:     ", strings.TrimSuffix(fmt.Sprintf("%s: %s", i.Step, cmp.Or(i.Problem, steps[i.Step])), ": "))
		for n, root := range i.Roots {
			under := len(slices.DeleteFunc(slices.Clone(i.Members), func(m Member) bool { return m.Root != root.ID }))
			age := "earlier"
			if n == 0 {
				age = "current"
			}
			p.Paragraph("  Root:     ", fmt.Sprintf("%.8s %q, %s, with %s, until %s", root.ID, root.Subject, age, report.Count(under, "member"), when(root.Expires, now)))
		}
		var inside, outside []string
		for _, m := range i.Members {
			if name := m.Namespace + "/" + m.Name; m.Inside {
				inside = append(inside, name)
			} else {
				outside = append(outside, name+" ("+m.Reason+")")
			}
		}
		list := func(label string, items []string) {
			if most := 3; !all && len(items) > most+1 {
				items = append(items[:most:most], fmt.Sprintf("and %d more", len(items)-most))
			}
			if len(items) > 0 {
				p.Paragraph(label, strings.Join(items, ", "))
			}
		}
		list("  Inside:   ", inside)
		list("  Outside:  ", outside)
		list("  Awaited:  ", i.Awaited)
		list("  Hold ran out for: ", i.Overran)
		list("  Not restarted: ", i.Unrestarted)
		list("  Distrusted: ", i.Distrusted)
		for _, e := range i.Warnings {
			p.Paragraph("  Event:    ", e.describe(now))
		}
		p.Newline()
	}
}
