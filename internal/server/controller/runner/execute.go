package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certmend/certmend/internal/core/plan"
	"github.com/certmend/certmend/internal/kube/cluster"
)

var (
	errIgnored = fmt.Errorf("the webhook changed nothing: %w", ErrNotYet)
	// errRefused stands for a refusal, which the plan's conditions report.
	errRefused = fmt.Errorf("a write was refused: %w", ErrNotYet)
)

// An Outcome is what came of a plan.
type Outcome struct {
	// RequeueAt is when to plan again at the latest.
	RequeueAt time.Time
	// Written holds when each step succeeded, by its object's name.
	Written map[string]time.Time
	// Aborted is true if a prerequisite failed, so that the later steps were not tried.
	Aborted bool
	// Err joins the steps' errors.
	Err error
}

// Result returns what a reconcile does.
func (o Outcome) Result() (time.Time, error) { return o.RequeueAt, o.Err }

// OnlyRefused reports whether steps failed, and all of those were refused.
func (o Outcome) OnlyRefused() bool {
	return all(o.Err, func(err error) bool { return errors.Is(err, errRefused) })
}

// Failures returns those of the writes of the key's last plan, by the object's name.
func (l *Loop[K]) Failures(key K) map[string]plan.Failure { return l.failures.Get(key) }

// Execute carries out the key's plan, and reports its conditions in place of the last plan's.
func (l *Loop[K]) Execute(ctx context.Context, key K, p plan.Plan) (o Outcome) {
	var errs []error
	before, failures := l.failures.Get(key), map[string]plan.Failure{}
	o.Written = map[string]time.Time{}
	overShare := false
	for _, step := range p.Steps {
		if step.Action == plan.AnnotatePod && (overShare || !l.env.writeShares.allow(step.Object.GetNamespace())) {
			overShare = true
			continue
		}
		err := l.env.Do(ctx, step)
		name, now := step.Object.GetName(), l.env.Clock.Now()
		if err == nil {
			o.Written[name] = now
			continue
		}
		if !Routine(err) || errors.Is(err, errIgnored) {
			failures[name] = plan.Failure{
				Since:      plan.Earlier(before[name].Since, now),
				Refused:    refused(err),
				Unanswered: unanswered(err),
				Message:    err.Error(),
			}
			p.Conditions = append(p.Conditions, step.Failed(failures[name], now)...)
			p.RequeueBy(now.Add(l.env.MaxWait)) // whatever the back-off
		}
		if refused(err) {
			errs = append(errs, errRefused)
			continue
		}
		errs = append(errs, err)
		if step.Prerequisite {
			o.Aborted = true
			break
		}
	}
	if ctx.Err() != nil { // what failed because the term has ended is no fault to report
		o.Err = ctx.Err()
		return o
	}
	if overShare {
		errs = append(errs, ErrNotYet)
		p.RequeueBy(l.env.Clock.Now().Add(shareRetry))
	}
	if len(failures) == 0 {
		failures = nil
	}
	l.failures.Set(key, failures)
	o.RequeueAt = plan.Earlier(p.RequeueAt, l.env.Events.Report(fmt.Sprint(l.name, " ", key), p.Conditions))
	o.Err = errors.Join(errs...)
	return o
}

// Do makes one write. It leaves the step's object as it is.
func (e *Env) Do(ctx context.Context, step plan.Step) error {
	err := e.write(ctx, step)
	if err == nil {
		written, _ := step.Object.(*corev1.Secret)
		if step.Action == plan.Delete {
			written = nil
		}
		e.Events.RecordWrite(written, step.Done)
	}
	return err
}

func (e *Env) write(ctx context.Context, step plan.Step) error {
	c := e.Cache.Client
	obj, _ := step.Object.DeepCopyObject().(client.Object)
	if _, isPod := obj.(*corev1.Pod); isPod || step.Action == plan.AnnotatePod {
		if err := e.podWrites.Wait(ctx); err != nil {
			return err
		}
	}
	switch step.Action {
	case plan.Create:
		return c.Create(ctx, obj)
	case plan.Update:
		return c.Update(ctx, obj)
	case plan.Recreate:
		if err := e.write(ctx, plan.Step{Action: plan.Delete, Object: step.From}); err != nil {
			return err
		}
		return c.Create(ctx, obj)
	case plan.Patch:
		return c.Patch(ctx, obj, client.MergeFromWithOptions(step.From, client.MergeFromWithOptimisticLock{}))
	case plan.Delete:
		unchanged := client.Preconditions{UID: new(obj.GetUID()), ResourceVersion: new(obj.GetResourceVersion())}
		return client.IgnoreNotFound(c.Delete(ctx, obj, unchanged))
	case plan.Annotate:
		return e.patch(ctx, obj, metadataPatch{Annotations: orRemoved(step.Annotations)})
	case plan.AnnotatePod:
		return e.annotatePod(ctx, step)
	case plan.Evict:
		eviction := &policyv1.Eviction{DeleteOptions: metav1.NewPreconditionDeleteOptions(string(obj.GetUID()))}
		return c.SubResource("eviction").Create(ctx, podNamed(obj), eviction)
	case plan.Signal:
		return e.Signal(ctx, client.ObjectKeyFromObject(obj), step.Container, step.Signal)
	case plan.Reissue:
		cert, _ := obj.(*cmapi.Certificate)
		return cluster.Reissue(ctx, c, cert, e.Clock.Now())
	case plan.Nudge:
		return e.nudge(ctx, obj, step.Annotations)
	}
	return fmt.Errorf("unknown action %q", step.Action)
}

// refused reports whether a policy or a quota turned a write down.
func refused(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}

// unanswered reports whether a write failed because some webhook could not be called.
// The API server has no reason code for that.
func unanswered(err error) bool {
	return apierrors.IsInternalError(err) && strings.Contains(err.Error(), "failed calling webhook")
}
