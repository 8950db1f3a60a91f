const OVERFLOW_WORDING =
  /context[ _-]?(?:length|window|size|limit)|(?:input|prompt|messages?)[ _-](?:length|tokens?)\b.{0,80}(?:exceed|too |should be|limit|max)|range of input length|(?:input|prompt) (?:is )?too (?:long|large)|too many (?:input )?tokens|model token limit|(?:输入|上下文).{0,12}(?:超|过长)/i

/** Providers have no common code for a request that overflows the window, only their wording. */
export const soundsLikeOverflow = (message: string): boolean => OVERFLOW_WORDING.test(message)
