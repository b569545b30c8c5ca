// Package restore undoes certmend: it puts the original Secret names back and
// removes the copies. It needs no running server, and can be interrupted at any
// write and run again.
//
// Workloads leave first, a few at a time, each under a skip annotation that keeps
// a running server from adopting it again. Only then is the server told, and the
// annotations go. So a restore that fails has rolled no workload out twice, and
// leaves certmend working.
package restore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certmend/certmend/internal/core/facts"
	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/kube/cluster"
)

const pollInterval = time.Second

var errOutOfTime = errors.New("ran out of time")

// Options say what to restore.
type Options struct {
	// Namespace is the one to restore, or empty for all.
	Namespace string
	// Scope limits a restore of all namespaces to those that certmend is installed for.
	Scope facts.Scope
	// DryRun only reports what would be done.
	DryRun bool
	// Wait goes on until no pod uses a copy, and all are removed.
	Wait bool
	// MaxRollouts is how many rollouts may run at once. Zero means the server's default.
	MaxRollouts int
	// Uninstall is the name of certmend's webhook configurations, if they are about
	// to be deleted. The namespaces then keep their labels, and Wait is implied.
	// Otherwise the labels are removed, or certmend would adopt everything again.
	Uninstall string
	// Home is certmend's own namespace, if that is known.
	Home string
	// Report is told of each step, in a line for people.
	Report func(string)

	// narrowing is set by [Narrow].
	narrowing *marks.NarrowingMark
}

type restorer struct {
	Options
	client client.Client

	// optedOut is true once no server adopts any more, so that marks and copies can go.
	optedOut bool
	places   []place
	// queued has a line for each workload whose turn has not come in this pass.
	queued []string
	// held are the workloads that bear our skip annotation, and skipped the Certificates.
	held, skipped sets.Set[types.UID]
	// modes are the namespaces' labels at the start, and proven the Secrets that are known to be certmend's.
	modes  map[string]string
	proven sets.Set[types.UID]
	// leftovers are failures to remove what no pod needs.
	leftovers []error
}

// Run restores, and returns an error if any workload is left on a copy.
func Run(ctx context.Context, c client.Client, options Options) error {
	r := &restorer{
		Options: options, client: client.WithFieldOwner(c, marks.Manager),
		held: sets.New[types.UID](), skipped: sets.New[types.UID](), proven: sets.New[types.UID](), modes: map[string]string{},
	}
	r.MaxRollouts = cmp.Or(r.MaxRollouts, cluster.DefaultMaxRollouts)

	if err := r.settleScope(ctx); err != nil {
		return err
	}
	all, err := r.namespaces(ctx)
	if err != nil {
		return err
	}
	labelled := slices.DeleteFunc(slices.Clone(all), func(n corev1.Namespace) bool { return !metav1.HasLabel(n.ObjectMeta, marks.Mode) })
	switch concerned, surveyErr := r.survey(ctx, all); {
	case surveyErr != nil:
		err = fmt.Errorf("nothing was changed: %w", surveyErr)
	case r.Uninstall != "":
		err = r.uninstall(ctx, concerned)
	default:
		err = r.leave(ctx, concerned, labelled)
	}
	if err == nil && r.Uninstall == "" {
		err = r.allowRemoval(ctx)
	}
	if err != nil && r.held.Len() > 0 {
		return fmt.Errorf("%w\nRun this again to go on. Until then, certmend leaves alone the %d workloads with the annotation %s", err, r.held.Len(), marks.Restoring)
	}
	return err
}

// leave takes the namespaces out for good, whatever becomes of single workloads.
func (r *restorer) leave(ctx context.Context, namespaces []string, labelled []corev1.Namespace) error {
	if !r.DryRun {
		for i := range labelled {
			if err := r.client.Patch(ctx, &labelled[i], unlabel(), client.DryRunAll); client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("nothing was changed: remove the label %s: %w", marks.Mode, err)
			}
		}
		// What fails here for another reason is tried again below.
		if err := r.restoreAll(ctx, namespaces, false); errors.Is(err, errOutOfTime) {
			return err
		}
	}
	for i := range labelled {
		what := fmt.Sprintf("remove the label %s from namespace %q", marks.Mode, labelled[i].Name)
		if err := r.step(what, func() error { return r.client.Patch(ctx, &labelled[i], unlabel()) }); err != nil {
			return err
		}
	}
	r.optedOut = true
	err := r.restoreAll(ctx, namespaces, r.Wait && !r.DryRun)
	if errors.Is(err, errOutOfTime) {
		return err
	}
	err = errors.Join(err, r.rescueAll(ctx))
	r.unmarkCertificates(ctx)
	return errors.Join(append(r.leftovers, err)...)
}

// restoreAll passes over the namespaces until each workload has had its turn. With wait, it goes on while any has a copy in use.
func (r *restorer) restoreAll(ctx context.Context, namespaces []string, wait bool) error {
	moved, said := sets.New[types.UID](), sets.New[string]()
	for first := true; ; {
		unfinished, inUse, err := r.pass(ctx, namespaces, moved)
		cause := "a copy is not renewed without certmend: " + strings.Join(inUse, "; ")
		switch {
		case errors.Is(err, errOutOfTime):
			return err
		case len(r.queued) > 0:
			cause = strings.Join(r.queued, "; ")
			for _, line := range sets.List(sets.New(r.queued...).Difference(said)) {
				r.report("%s", line)
			}
			said.Insert(r.queued...)
		case err != nil || len(inUse) == 0:
			return err
		case first && (wait || r.optedOut):
			for _, line := range inUse {
				r.report("%s, and stays until that is gone", line)
			}
			first = false
		}
		if !wait && len(r.queued) == 0 {
			return nil
		}
		if err := pause(ctx, cause); err != nil {
			return err
		}
		namespaces = unfinished
	}
}

// pass returns the namespaces that need another, and describes the copies that must stay for now.
func (r *restorer) pass(ctx context.Context, namespaces []string, moved sets.Set[types.UID]) (unfinished, inUse []string, _ error) {
	var errs []error
	r.queued = nil
	for _, namespace := range namespaces {
		queued := len(r.queued)
		left, err := r.restoreNamespace(ctx, namespace, moved)
		if errors.Is(err, errOutOfTime) {
			return nil, nil, err
		}
		if err != nil || len(left) > 0 || len(r.queued) > queued {
			unfinished, inUse, errs = append(unfinished, namespace), append(inUse, left...), append(errs, err)
		}
	}
	return unfinished, inUse, errors.Join(errs...)
}

// pause waits for the next look. The last second is for naming the cause, which a
// read that is cut off could not.
func pause(ctx context.Context, cause string) error {
	if deadline, ok := ctx.Deadline(); !ok || time.Until(deadline) >= 2*pollInterval {
		select {
		case <-time.After(pollInterval):
			return nil
		case <-ctx.Done():
		}
	}
	return fmt.Errorf("%w, and %s", errOutOfTime, cause)
}

func (r *restorer) namespaces(ctx context.Context) ([]corev1.Namespace, error) {
	if r.Namespace != "" {
		var namespace corev1.Namespace
		if err := r.client.Get(ctx, client.ObjectKey{Name: r.Namespace}, &namespace); err != nil {
			return nil, fmt.Errorf("read the namespace: %w", err)
		}
		return []corev1.Namespace{namespace}, nil
	}
	var list corev1.NamespaceList
	if err := r.client.List(ctx, &list); err != nil {
		return nil, fmt.Errorf("list the namespaces: %w", err)
	}
	return slices.DeleteFunc(list.Items, func(n corev1.Namespace) bool { return !r.Scope.Covers(n.Name) }), nil
}

// step does one write and reports it, or in a dry run only reports it.
func (r *restorer) step(what string, do func() error) error {
	if r.DryRun {
		r.report("would %s", what)
		return nil
	}
	if err := client.IgnoreNotFound(do()); err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	r.report("done: %s", what)
	return nil
}

// tidied notes the outcome of a write that no pod depends on.
func (r *restorer) tidied(err error) {
	if err != nil && !slices.ContainsFunc(r.leftovers, func(known error) bool { return known.Error() == err.Error() }) {
		r.leftovers = append(r.leftovers, err)
	}
}

func (r *restorer) report(format string, args ...any) {
	if r.Report != nil {
		r.Report(fmt.Sprintf(format, args...))
	}
}

func unlabel() client.Patch { return mergePatch(`{"metadata":{"labels":{%q:null}}}`, marks.Mode) }
