export const OVERFLOW_WORDING = new RegExp(
  [
    /context[ _-]?(?:length|window|size|limit)|(?:range of|maximum) (?:input|prompt) (?:length|size)/,
    /(?:input|prompt|messages?)[ _-](?:length|tokens?)\b.{0,80}(?:exceed|too |should be|limit|max)/,
    /(?:input|prompt) (?:is )?too (?:long|large)|too many (?:input )?tokens|model token limit/,
    /more than (?:the )?max(?:imum)? (?:number of )?tokens allowed|reduce the length of the (?:messages|prompt|input)/,
    /(?:输入|上下文).{0,12}(?:超|过长)/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'i',
)

/** These count tokens too, but against an account or a clock. */
export const ACCOUNT_WORDING =
  /quota|\b(?:monthly|weekly|daily|billing|credits?|balance|spend\w*|TP[MD])\b|rate[ _-]?limit|per (?:min|hour|day)|please wait|额度|余额/i

/** Providers have no common code for a request that overflows the window, only their wording. */
export const soundsLikeOverflow = (message: string): boolean =>
  OVERFLOW_WORDING.test(message) && !ACCOUNT_WORDING.test(message)
