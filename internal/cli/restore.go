package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/certmend/certmend/internal/kube/cluster"
	"github.com/certmend/certmend/internal/kube/restore"
)

func newRestore(kube *kubeFlags) *cobra.Command {
	var maxRollouts uint16
	cmd := kube.forChange(&cobra.Command{
		Use:   "restore",
		Short: "Take a namespace out of certmend, and put the original Secret names back",
		Long: `Restore points the namespace's workloads back at their original Secrets, in one
rollout each and a few at a time. It then removes the certmend.io/mode label, and
the copies that no pod uses. A generated CA stays in service until you apply your
own issuerRef again.

A dry run marks each costly restart: one that leaves no pod Ready, or takes more
than a PodDisruptionBudget allows.

It works with the server dead, and can be interrupted and run again. The chart's
uninstall hook runs the same code.`,
		Example: `  certmend restore -n shop --dry-run
  certmend restore -A --wait`,
	}, "restore every namespace", func(ctx context.Context, c change) error {
		options := restore.Options{Namespace: c.scope, DryRun: c.dryRun, Wait: c.wait, MaxRollouts: int(maxRollouts), Report: c.report}
		if maxRollouts == 0 {
			installation, _ := cluster.FindInstallation(ctx, c.connection) // a user of one namespace may not see it
			options.MaxRollouts = installation.MaxRollouts(ctx, c.connection)
		}
		return restore.Run(ctx, c.connection, options)
	})
	cmd.Flags().Uint16Var(&maxRollouts, "max-concurrent-rollouts", 0, "how many rollouts may run at once; 0 is the server's setting")
	return cmd
}
