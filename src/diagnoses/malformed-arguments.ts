import { isUnclosed } from '../session/cut.js'
import { number } from '../session/format.js'
import { streamedToEnd } from '../session/reply.js'
import { STATED, type Diagnosis } from './diagnosis.js'
import { ofCap, reported } from './phrases.js'

const SAYS_BAD_JSON = /(?:input|arguments) (?:is|are) (?:invalid|not (?:a |valid )?)/i

export const malformedArguments: Diagnosis = {
  kind: 'malformed-arguments',
  detect(attempt) {
    const { finish, failure } = attempt
    if (streamedToEnd(finish) ? !attempt.mayHaveBadArguments() : failure?.code !== 'MALFORMED_RESPONSE') return null
    // That code is also given for a stream that broke in other ways, which leaves a sound call unclosed.
    const isSure = !failure || SAYS_BAD_JSON.test(failure.message)
    return attempt.reply().calls.some((call) => !call.complete && (isSure || !isUnclosed(call))) ? STATED : null
  },
  phrases: [SAYS_BAD_JSON],
  cause(finding) {
    const { failure, cap, outputTokens } = finding
    const sent = 'The model sent arguments that are not valid JSON'
    if (failure && cap !== null) return `${sent}, and the harness refused the whole reply${reported(finding)}`
    return cap === null || outputTokens === null
      ? `${sent}; the log lacks the cap or the usage, so a cut cannot be ruled out`
      : `${sent}, and was not cut: it used ${number(outputTokens)} tokens${ofCap(finding)}`
  },
  remedy: () => 'Let the model try again. If it keeps happening, simplify the tool schema or change the model.',
}
