// Apart from the view, whose declarations need types that the package's users do not have.
export interface DocumentOptions {
  lang?: 'en' | 'zh'
  /** An IANA name or `UTC+8`. By default, the system's. */
  zone?: string
}
