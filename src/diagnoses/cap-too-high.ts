// A cap can itself be why a request fails: the model does not allow it, or it leaves the prompt no room.
import { number } from '../session/format.js'
import { ACCOUNT_WORDING } from '../session/overflow.js'
import { STATED, type Refinement, type Worded } from './diagnosis.js'
import { CHARS_PER_TOKEN, namedPrompt, windowOf } from './overflow.js'
import { ofCap, reported } from './phrases.js'

const NAME_OF_CAP = String.raw`max[ _]?(?:output[ _]?|completion[ _]?|new[ _]?)?tokens`
const ABOVE_LIMIT = String.raw`range|too (?:large|high|big)|at most|less than|exceed|not be (?:greater|larger|more)|maximum|[<>]=? ?\d|范围|超过|不能大于`
const REFUSES_CAP = new RegExp(
  `${NAME_OF_CAP}[^]{0,120}?(?:${ABOVE_LIMIT})|(?:${ABOVE_LIMIT})[^]{0,60}?${NAME_OF_CAP}`,
  'i',
)
/** A count that stands alone, and not in a model's name or an id. */
const COUNT = /(?<![\w.-])[1-9]\d{2,8}(?![\w-])/g

function namedLimit({ failure, cap }: Worded): number | null {
  const counts = (failure?.message.match(COUNT) ?? [])
    .map(Number)
    .filter((count) => count !== failure?.status && count >= 256)
  const below = cap === null ? counts.toSorted((a, b) => a - b).slice(0, 1) : counts.filter((count) => count < cap)
  return below.length > 0 ? Math.max(...below) : null
}

/** The cap that would have been accepted, if the finding is about one that is too high and shows that. */
export function acceptableCap(finding: Worded): number | null {
  if (finding.diagnoses.includes(capFillsWindow.name)) return Math.floor(windowOf(finding)! / 4)
  return finding.diagnoses.includes(capRefused.name) ? namedLimit(finding) : null
}

export const capRefused: Refinement = {
  name: 'cap-refused',
  phrases: [REFUSES_CAP, ACCOUNT_WORDING],
  figure: namedLimit,
  refines: ['error', 'server-error'],
  detect: ({ failure }) =>
    failure && REFUSES_CAP.test(failure.message) && !ACCOUNT_WORDING.test(failure.message) ? STATED : null,
  cause: (finding) => `The provider refused the cap${ofCap(finding)} as above the model's limit${reported(finding)}`,
  remedy(finding, { cap }) {
    const limit = namedLimit(finding)
    return `Lower ${cap} to ${limit === null ? 'what the model allows' : `${number(limit)} or less`}.`
  },
}

export const capFillsWindow: Refinement = {
  name: 'cap-fills-window',
  refines: ['context-window-exceeded'],
  detect(finding, _, { accepted }) {
    const window = windowOf(finding) ?? Infinity
    const prompt = namedPrompt(finding) ?? (accepted?.promptTokens ?? 0) + (accepted?.resultSize ?? 0) / CHARS_PER_TOKEN
    return (finding.cap ?? 0) > window / 2 && prompt < window / 2 ? STATED : null
  },
  cause: (finding) =>
    `The request overflowed because its cap${ofCap(finding)} takes most of the window of ${number(windowOf(finding))}, and the server counts both`,
  remedy: (finding, { cap }) =>
    `Lower ${cap} to ${number(acceptableCap(finding))} or so, which leaves the prompt room to grow.`,
}
