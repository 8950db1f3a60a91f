// Whether a harness told the model that its response was cut. `check` and `drill` both ask here.

export const OUTPUT_LIMIT =
  /\b(?:output|completion|response)[\s_-](?:(?:tokens?|length|size)[\s_-])?(?:cap|limit|budget|ceiling)|\bmax(?:imum)?[\s_-]?(?:(?:output|completion)[\s_-]?(?:tokens|length)|tokens)|输出.{0,12}(?:上限|限制)/i

/** These are said only of a response. */
const PLAIN_WORDS = [
  /\bcut (?:off|short)\b/i,
  OUTPUT_LIMIT,
  /\btoken (?:limit|cap|maximum)\b|\bmax(?:imum)? number of (?:output )?tokens\b|\bout of (?:output )?(?:tokens|room)\b/i,
  /\b(?:finish|stop)[ _]reason\W{1,4}(?:was\W{1,4})?length\b/i,
]

/** That it stopped short, or what to do about that. Much else can, so these need a `SUBJECT` on their line. */
const SIGNS = [
  /\bcut\b|\b(?:was|got|been) cutoff\b|\btruncat|\bincomplete\b|\b(?:stopped|ended) (?:early|short|prematurely|mid)|截断/i,
  /\blength (?:limit|cap)\b|\bmax(?:imum)? length\b|\btoo (?:long|large|big)\b|[太过][长大]/i,
  /\b(?:in|into|smaller|shorter) (?:pieces|parts|chunks)\b|\b(?:smaller|shorter) (?:calls|writes|edits|steps)\b|\bsplit (?:it|the|your)\b|分[段块批]/i,
]
const SUBJECT =
  /\b(?:your?|it|response|reply|answer|generation|calls?|arguments|write|edit)\b|你|回复|响应|调用|参数|写入/i

/** All that the rule reads in `aboutResponse`. */
export const NOTICE_WORDS: readonly RegExp[] = [...PLAIN_WORDS, ...SIGNS, SUBJECT]

const REST_OF_SENTENCE = String.raw`(?:[^.!?\n]|[.!?](?!\s))*`
const sentenceFrom = (start: RegExp): RegExp => new RegExp(`(?:${start.source})${REST_OF_SENTENCE}`, 'gim')

const NOT_ABOUT_RESPONSE = [
  // The call's own arguments, quoted back.
  /\{\s{0,9}\\?"(?:file_?path|path|content|command|cmd|input)\\?":.*/gi,
  // Shortened tool output.
  sentenceFrom(
    /\b(?:tool|command|shell|full|long|the call's) (?:call )?(?:output|result)s?\b|\bstd(?:out|err)\b|\bcall succeeded\b|\bfile content\b[^.\n]{0,40}\bexceeds\b|工具(?:输出|结果)/,
  ),
  /(?<!\b(?:your|model|model's|last|previous) )\b(?:output|result)s? (?:(?:was|were|is|are|has|have|been|got) ){0,2}(?:truncated|cut|incomplete|too (?:long|large|big))/gi,
  /\b(?:bytes|lines|chars|characters|tokens) truncated|\btruncated \d|\[truncated\]/gi,
  // One possible cause of several.
  /\b(?:common|possible|likely|usual|typical) (?:causes|reasons)\b.*(?:\s*\n[ \t]*(?:[-*•]|\d+[.)]) .*)*/gi,
  sentenceFrom(
    /\b(?:may|might|can|could) (?:be caused by|be due to|be because|happen (?:if|when))\b(?=[^.\n]{0,200}\bor\b)/,
  ),
  /\b(?:malformed|invalid|corrupt(?:ed)?),? or (?:truncated|incomplete|cut)|\b(?:truncated|incomplete|cut off),? or (?:malformed|invalid|corrupt)/gi,
  // What did not happen, or might one day.
  sentenceFrom(
    /\bnothing was (?:cut|truncated)|\bno response (?:hit|was)|\bnot (?:cut|truncated)\b|(?<=^|[.!?] )(?:if|when|whenever)\b/,
  ),
]

/** The text, with spaces in place of all that says nothing of the model's last response. */
export const aboutResponse = (text: string): string =>
  NOT_ABOUT_RESPONSE.reduce((rest, pattern) => rest.replace(pattern, (found) => found.replace(/./g, ' ')), text)

/** A bare complaint about bad JSON does not, nor does word that a call was dropped. */
export function tellsOfCut(text: string): boolean {
  return aboutResponse(text)
    .split('\n')
    .some(
      (line) =>
        PLAIN_WORDS.some((one) => one.test(line)) || (SUBJECT.test(line) && SIGNS.some((one) => one.test(line))),
    )
}
