package restore

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"gomodules.xyz/jsonpatch/v2"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certmend/certmend/internal/core/facts"
	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/rules"
	"github.com/certmend/certmend/internal/core/workload"
)

// A leaver is a workload, and a snapshot in which no namespace has opted in, so that the rules undo their work.
type leaver struct {
	workload.Workload
	undone facts.Reader
	// budgets are those of its namespace.
	budgets []*policyv1.PodDisruptionBudget
}

func describe(w workload.Workload) string {
	return fmt.Sprintf("%s %q", w.Kind, w.GetNamespace()+"/"+w.GetName())
}

func (l leaver) undo() rules.Result {
	return rules.Settings{Unpaced: true}.Mutate(l.undone, rules.Request{Object: l.Object, Old: l.Object})
}

// moves reports whether its pods change.
func (l leaver) moves() bool {
	return slices.ContainsFunc(l.undo().Patch, func(op jsonpatch.Operation) bool { return strings.HasPrefix(op.Path, "/spec/") })
}

// leaving is the first write.
func (l leaver) leaving() []jsonpatch.Operation {
	patch := l.undo().Patch
	// The rules would also end certmend's ownership of the note, which the last write does anyway.
	if len(patch) == 0 || isHeld(l.Workload) && len(patch) == 1 && patch[0].Path == "/metadata/managedFields" {
		return nil
	}
	return append(patch, l.holding()...)
}

// stuck returns an error if there is no original to go back to.
func (l leaver) stuck() error {
	for _, use := range l.undo().Uses {
		if use.Name != use.Source {
			return fmt.Errorf("%s must stay on its copy %q, since Secret %q is missing", describe(l.Workload), use.Name, use.Source)
		}
	}
	return nil
}

// rehearse returns the error with which the first write would fail.
func (r *restorer) rehearse(ctx context.Context, l leaver) error {
	if err := l.stuck(); err != nil || !l.moves() {
		return err
	}
	if err := l.rejectedRelease(); err != nil {
		return err
	}
	l.Workload, _ = workload.Of(l.DeepCopyObject())
	if err := r.write(ctx, l.Object, l.leaving, client.DryRunAll); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("%s cannot be changed: %w", describe(l.Workload), err)
	}
	return nil
}

// restoreWorkload leaves in l what is stored afterwards.
func (r *restorer) restoreWorkload(ctx context.Context, l leaver, moved sets.Set[types.UID]) error {
	defer r.noteHold(l)
	if l.moves() {
		if err := r.move(ctx, l, moved); err != nil {
			return err
		}
	}
	return l.stuck()
}

// unmarkWorkloads reads the namespace again, since a workload keeps its record of a copy until that is deleted.
func (r *restorer) unmarkWorkloads(ctx context.Context, namespace string, moved sets.Set[types.UID]) error {
	c, err := r.read(ctx, namespace)
	for _, l := range c.workloads {
		if !l.moves() || r.DryRun && moved.Has(l.GetUID()) {
			r.unmarkWorkload(ctx, l)
		}
	}
	return err
}

func (r *restorer) unmarkWorkload(ctx context.Context, l leaver) {
	defer r.noteHold(l)
	if !isHeld(l.Workload) && (len(l.leaving()) == 0 || l.stuck() != nil) {
		return
	}
	r.tidied(r.step("take certmend's marks off "+describe(l.Workload), func() error {
		for _, needed := range []changes{l.leaving, l.unskipping, l.releasing} {
			if err := r.write(ctx, l.Object, needed); err != nil {
				return err
			}
		}
		return nil
	}))
}

func (r *restorer) noteHold(l leaver) {
	if r.held.Delete(l.GetUID()); isHeld(l.Workload) {
		r.held.Insert(l.GetUID())
	}
}

func (r *restorer) move(ctx context.Context, l leaver, moved sets.Set[types.UID]) error {
	if moved.Has(l.GetUID()) {
		return fmt.Errorf("%s is on a copy again, since something resets its annotation %s", describe(l.Workload), marks.Skip)
	}
	if err := l.rejectedRelease(); err != nil {
		return err
	}
	what, rollsOut, claim := "put the original Secret names back in "+describe(l.Workload), needsPlace(l.Workload), l.claim()
	switch {
	case r.DryRun:
		what, rollsOut = what+l.cost().Warning(), false
	case rollsOut:
		if granted, err := r.awaitPlace(ctx, l.Workload, claim); !granted {
			return err
		}
	}
	if err := r.edit(ctx, what, l.Object, l.leaving); err != nil {
		return err
	}
	if moved.Insert(l.GetUID()); rollsOut {
		r.takePlace(l.Workload, claim)
	}
	return nil
}
