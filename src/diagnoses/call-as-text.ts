import { streamedToEnd } from '../session/reply.js'
import { STATED, type Diagnosis } from './diagnosis.js'

export const callAsText: Diagnosis = {
  kind: 'call-as-text',
  detect: (attempt) =>
    streamedToEnd(attempt.finish) && attempt.mayHoldMarkup() && attempt.reply().calls.some((call) => call.markupChars)
      ? STATED
      : null,
  stopsWorkUntil: 'response',
  cause: () => "The response ends in a call's markup, which the server passed on as text, so nothing ran",
  remedy: () =>
    'Give the server the tool-call parser and the chat template that match this model, or use another provider.',
}
