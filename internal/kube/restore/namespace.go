package restore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/workload"
	"github.com/certmend/certmend/internal/kube/cluster"
)

// survey returns the namespaces in which there is or may soon be something to
// undo, and gives a place to each rollout of an earlier attempt. For an uninstall,
// which is of no use unless every workload leaves, it also tries each write.
func (r *restorer) survey(ctx context.Context, namespaces []corev1.Namespace) (concerned []string, err error) {
	var errs []error
	for _, namespace := range namespaces {
		r.modes[namespace.Name] = namespace.Labels[marks.Mode]
		c, err := r.read(ctx, namespace.Name)
		if err != nil {
			return nil, err
		}
		r.warnOfSplit(namespace.Name, c.copies)
		concerns := len(c.copies) > 0 || metav1.HasLabel(namespace.ObjectMeta, marks.Mode)
		for _, l := range c.workloads {
			concerns = concerns || isHeld(l.Workload) || len(l.leaving()) > 0
			if l.Replacing() && (isHeld(l.Workload) || slices.ContainsFunc(c.copies, l.isOnSourceOf)) {
				r.takePlace(l.Workload, l.resumedClaim())
			}
			if r.Uninstall != "" {
				errs = append(errs, r.rehearse(ctx, l))
			}
		}
		if concerns {
			concerned = append(concerned, namespace.Name)
		}
	}
	return concerned, errors.Join(errs...)
}

func (l leaver) isOnSourceOf(p published) bool {
	return p.source != "" && workload.Names(&l.Template.Spec, p.source)
}

// restoreNamespace makes one pass, and describes the copies that must stay for now.
func (r *restorer) restoreNamespace(ctx context.Context, namespace string, moved sets.Set[types.UID]) (inUse []string, err error) {
	c, err := r.read(ctx, namespace)
	if err != nil {
		return nil, err
	}
	var errs []error
	users := map[string]string{}
	for _, l := range c.workloads {
		err := r.restoreWorkload(ctx, l, moved)
		if errors.Is(err, errOutOfTime) {
			return nil, err
		}
		errs = append(errs, err)
		// Users may name a trust Secret themselves. It is then theirs to keep, and no reason to wait.
		c.copies = slices.DeleteFunc(c.copies, func(p published) bool {
			return p.source == "" && !l.moves() && workload.Names(&l.Template.Spec, p.Name)
		})
		for _, p := range c.copies {
			stays := workload.Names(&l.Template.Spec, p.Name) && (err != nil || !r.DryRun)
			promotion := l.awaitedPromotion()
			if stays || (l.MakesOldPods() || promotion != "") && l.isOnSourceOf(p) {
				users[p.Name] = strconv.Quote(l.Kind+"/"+l.GetName()) + promotion
			}
		}
	}
	if len(c.copies) > 0 {
		inUse, err = r.removeCopies(ctx, namespace, c.copies, users)
	}
	if r.optedOut {
		errs = append(errs, r.unmarkWorkloads(ctx, namespace, moved))
	}
	return inUse, errors.Join(append(errs, err)...)
}

// removeCopies deletes those that neither the workloads in users nor any pod needs, once no server would make them again.
func (r *restorer) removeCopies(ctx context.Context, namespace string, copies []published, users map[string]string) (inUse []string, err error) {
	pods, _, err := cluster.SecretsInUse(ctx, r.client, namespace)
	if err != nil {
		return nil, fmt.Errorf("namespace %q: %w", namespace, err)
	}
	for _, p := range copies {
		name := namespace + "/" + p.Name
		if users[p.Name]+pods[p.Name] != "" {
			user := cmp.Or(users[p.Name], strconv.Quote(pods[p.Name]))
			inUse = append(inUse, fmt.Sprintf("Secret %q is used by %s", name, user))
		} else if r.optedOut {
			r.tidied(r.step(fmt.Sprintf("delete the copy %q", name), func() error {
				return r.client.Delete(ctx, p.Secret, client.Preconditions{UID: &p.UID})
			}))
		}
	}
	return inUse, nil
}
