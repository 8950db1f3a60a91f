import { streamedToEnd } from '../session/reply.js'
import { STATED, type Diagnosis } from './diagnosis.js'
import { spent } from './phrases.js'

export const emptyResponse: Diagnosis = {
  kind: 'empty-response',
  detect: (attempt) =>
    (streamedToEnd(attempt.finish) ? !attempt.answered() : attempt.failure?.code === 'EMPTY_RESPONSE') ? STATED : null,
  cause: (finding) => `The model stopped${spent(finding)} with no text and no call`,
  remedy: () => 'Send the request again. If it keeps happening, lower the reasoning effort or change the model.',
}
