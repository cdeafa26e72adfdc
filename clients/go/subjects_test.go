package rollgate_test

import (
	"fmt"
	"testing"

	"rollgate.example/rollgate"
	"rollgate.example/rollgate/rebaseline"
)

func listSubjects(t *testing.T, client *rollgate.Client, filter rollgate.SubjectFilter) (subjects []rollgate.SubjectSummary) {
	t.Helper()
	for subject, err := range client.Subjects(t.Context(), filter) {
		must(t, err)
		subjects = append(subjects, subject)
	}
	return subjects
}

func TestASubjectIsImportedResetAndForgotten(t *testing.T) {
	ctx, client := t.Context(), connect(t, startSidecar(t).Address)
	_, err := rebaseline.Apply(ctx, client, "old", rollout("a", rebaseline.StatusWaiting))
	must(t, err)
	old, err := rebaseline.ReadSubject(ctx, client, "old")
	must(t, err)
	compartment := old.Memory.Compartments[rebaseline.DefaultCompartment]
	compartment.State.Stopped = true
	old.Memory.Compartments["a&b"] = compartment

	const name = "team/new one"
	must(t, client.Import(ctx, rebaseline.Policy, name, old.Memory))
	refused(t, client.Import(ctx, rebaseline.Policy, name, old.Memory), rollgate.KindConflict)
	imported, err := rebaseline.ReadSubject(ctx, client, name)
	must(t, err)
	equal(t, "compartments answered after an import", len(imported.Answer.Compartments), 0)
	stopped := listSubjects(t, client, rollgate.SubjectFilter{State: rollgate.SubjectStopped})
	equal(t, "stopped subjects", len(stopped), 1)
	equal(t, "the stopped subject", stopped[0].Subject, name)
	answer, err := rebaseline.Apply(ctx, client, name, rollout("a", rebaseline.StatusWaiting))
	must(t, err)
	equal(t, "the reason after the import", answer.Decision.Reason, "batch_open")

	_, err = client.ResetCompartment(ctx, rebaseline.Policy, name, "")
	refused(t, err, rollgate.KindInvalid)
	revision, err := client.ResetCompartment(ctx, rebaseline.Policy, name, "a&b")
	must(t, err)
	equal(t, "the revision after a reset", revision, 3)
	equal(t, "stopped subjects", len(listSubjects(t, client, rollgate.SubjectFilter{State: rollgate.SubjectStopped})), 0)
	_, err = client.ForgetCompartment(ctx, rebaseline.Policy, name, "a&b")
	must(t, err)
	revision, err = client.Reset(ctx, rebaseline.Policy, name)
	must(t, err)
	equal(t, "the revision after all that", revision, 5)

	must(t, client.Forget(ctx, rebaseline.Policy, name))
	refused(t, client.Forget(ctx, rebaseline.Policy, name), rollgate.KindNotFound)
	answer, err = rebaseline.Apply(ctx, client, name, rollout("a", rebaseline.StatusWaiting))
	must(t, err)
	equal(t, "the revision of a subject that begins again", answer.Revision, 1)
}

func TestSubjectsAreListedAcrossPages(t *testing.T) {
	client := connect(t, startSidecar(t).Address)
	for i := range 120 {
		must(t, client.Import(t.Context(), "supersession", fmt.Sprintf("pool-%03d/é", i), map[string]any{"blocked_ticks": struct{}{}}))
	}
	all := listSubjects(t, client, rollgate.SubjectFilter{Policy: "supersession"})
	equal(t, "subjects", len(all), 120)
	equal(t, "the last", all[119].Subject, "pool-119/é")
	equal(t, "another policy's", len(listSubjects(t, client, rollgate.SubjectFilter{Policy: rebaseline.Policy})), 0)
}
