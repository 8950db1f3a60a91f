import { STATED, type Diagnosis } from './diagnosis.js'

export const namelessCall: Diagnosis = {
  kind: 'nameless-call',
  detect: (attempt) => (attempt.hasNamelessCall() ? STATED : null),
  stopsWorkUntil: 'call',
  cause: () =>
    'A call reached the harness with no name: the provider or a proxy left it out, or blanked it in a later delta',
  remedy: () => 'Go round any proxy or gateway, or report it to the provider. The model is not at fault.',
}
